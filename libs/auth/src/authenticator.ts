import { Refused } from '#domain';
import { type Caller, limitKeyOf } from './caller';
import type { RateLimiter } from './rate-limiter';
import type { Revocations } from './revocations';
import { type TokenVerifier, unauthenticated } from './token-verifier';

export class Authenticator {
  constructor(
    private readonly verifier: TokenVerifier,
    readonly revocations: Revocations,
    private readonly limiter: RateLimiter,
  ) {}

  /** Who holds the token, provided that it is genuine, unexpired and not revoked. */
  async identify(token: unknown): Promise<Caller> {
    const caller = await this.verifier.verify(token);
    await this.refuseRevoked(caller);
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
    if (this.limiter.allows(limitKeyOf(caller), performance.now())) return;
    const detail = `A ${caller.readGrant ? 'read token' : 'principal'} may make ${this.limiter.perSecond} requests a second.`;
    throw new Refused({ code: 'RATE_LIMITED', detail });
  }
}
