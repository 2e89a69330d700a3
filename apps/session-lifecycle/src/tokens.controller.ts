import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { BadToken, Keys, signToken, TokenVerifier } from '#auth';
import { timeOf } from '#contracts';
import { asOf, invalid, limits, noSuchSession, Refused, SECOND_MS, visible } from '#domain';
import { Revocations } from '#governance';
import { Heads } from '#log';
import { type AuditedCall, type Call, Operation } from '#runtime';

@Controller()
export class TokensController {
  constructor(
    private readonly heads: Heads,
    private readonly keys: Keys,
    private readonly revocations: Revocations,
    private readonly verifier: TokenVerifier,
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
  async revoke(@Payload() { grant, request: { jti, jwt, principal }, audit }: AuditedCall<'admin.tokens.revoke'>) {
    const [name, ...others] = [jti, jwt, principal].filter((given) => given !== undefined);
    if (name === undefined || others.length > 0) throw new Refused(invalid('Give one of jti, jwt and principal.'));

    const { tenant } = grant.tenant;
    if (jwt === undefined) {
      await this.revocations.revoke(tenant, jti === undefined ? 'principal' : 'jti', name);
      return {};
    }
    const revoked = await this.revocable(jwt, tenant);
    audit.note({ jti: revoked.jti });
    await this.revocations.revoke(tenant, 'jti', revoked.jti);
    return revoked;
  }

  /** A fault of this token is no 401, which would say that the admin's own is refused. */
  private async revocable(jwt: string, ofTenant: string) {
    const { tenant, principal, jti } = await this.verifier.verify(jwt).catch((error: unknown) => {
      throw error instanceof BadToken ? new Refused(invalid(`That token does not work here. ${error.message}`)) : error;
    });
    if (tenant !== ofTenant) throw new Refused(invalid('That token is of another tenant, whose admin can revoke it.'));
    if (jti === undefined) throw new Refused(invalid("That token has no id. Revoke all of its principal's tokens."));
    return { jti, principal };
  }
}
