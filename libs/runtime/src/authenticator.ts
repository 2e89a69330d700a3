import { Injectable } from '@nestjs/common';
import { type Caller, limitKeyOf, TokenVerifier, unauthenticated } from '#auth';
import { Refused, SECOND_MS, shareEnded, shareEndMs, sharesForbidden } from '#domain';
import { Policies, Revocations } from '#governance';
import { RateLimiter } from '#shares';
import { ServiceSettings } from './settings';

@Injectable()
export class Authenticator {
  private readonly limiter: RateLimiter;

  constructor(
    private readonly verifier: TokenVerifier,
    private readonly revocations: Revocations,
    private readonly policies: Policies,
    settings: ServiceSettings,
  ) {
    this.limiter = new RateLimiter(settings.rateLimit);
  }

  /** Who holds the token, provided that it is genuine, unexpired and not revoked. */
  async identify(token: unknown): Promise<Caller> {
    const caller = await this.verifier.verify(token);
    await this.refuseRevoked(caller);
    if (caller.readGrant?.share) await this.refuseSuspended(caller);
    return caller;
  }

  /** Whether the token can be told to be genuine without a wait. */
  knows(token: unknown): boolean {
    return this.verifier.knows(token);
  }

  async refuseRevoked(caller: Caller): Promise<void> {
    if (await this.revocations.covers(caller)) throw unauthenticated('The token has been revoked.');
  }

  /** Counts one request against the token's principal, or against a read token itself. */
  charge(caller: Caller): void {
    if (this.limiter.allows(limitKeyOf(caller))) return;
    const detail = `A ${caller.readGrant ? 'read token' : 'principal'} may make ${this.limiter.perSecond} requests a second.`;
    throw new Refused({ code: 'RATE_LIMITED', detail });
  }

  private async refuseSuspended(share: Caller): Promise<void> {
    const { max_share_days } = await this.policies.of(share);
    const times = { createdAtMs: share.issuedAtSeconds * SECOND_MS, expiresAtMs: share.expiresAtMs };
    if (max_share_days === 0) throw new Refused(sharesForbidden);
    if (shareEndMs(times, max_share_days) <= Date.now()) throw new Refused(shareEnded);
  }
}
