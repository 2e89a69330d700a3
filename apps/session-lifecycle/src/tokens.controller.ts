import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { Keys, signToken } from '#auth';
import { timeOf } from '#contracts';
import { asOf, invalid, limits, noSuchSession, Refused, SECOND_MS, visible } from '#domain';
import { Revocations } from '#governance';
import { Heads } from '#log';
import { type Call, Operation } from '#runtime';

@Controller()
export class TokensController {
  constructor(
    private readonly heads: Heads,
    private readonly keys: Keys,
    private readonly revocations: Revocations,
  ) {}

  @Operation('read-token.create')
  async createReadToken(@Payload() { grant, request }: Call<'read-token.create'>) {
    const { caller, session: key } = grant;
    const session = visible((await this.heads.load(key)).session);
    if (!session) throw new Refused(noSuchSession);

    const nowMs = Date.now();
    const nowSeconds = Math.floor(nowMs / SECOND_MS);
    const { ttl_seconds = limits.defaultReadTokenTtlSeconds, all_generations } = request;
    const ttlSeconds = Math.min(ttl_seconds, Math.floor(caller.expiresAtMs / SECOND_MS) - nowSeconds);
    const readGrant = {
      ref: key.ref,
      incarnation: session.attributes.incarnation,
      generation: all_generations ? null : asOf(session, nowMs).counters.generation,
      parent: { principal: caller.principal, issuedAtSeconds: caller.issuedAtSeconds, jti: caller.jti },
    };
    const { tenant, principal } = key;
    const token = await signToken(this.keys.current(), {
      tenant,
      principal,
      scopes: [],
      ttlSeconds,
      nowMs,
      readGrant,
    });
    return { token, expires_at: timeOf((nowSeconds + ttlSeconds) * SECOND_MS) };
  }

  @Operation('admin.tokens.revoke')
  async revoke(@Payload() { grant, request: { jti, principal } }: Call<'admin.tokens.revoke'>) {
    const name = jti ?? principal;
    if (name === undefined || (jti !== undefined && principal !== undefined)) {
      throw new Refused(invalid('Give either jti or principal.'));
    }
    await this.revocations.revoke(grant.tenant.tenant, jti === undefined ? 'principal' : 'jti', name);
    return {};
  }
}
