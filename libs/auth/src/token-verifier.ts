import { Injectable } from '@nestjs/common';
import {
  createRemoteJWKSet,
  decodeProtectedHeader,
  errors,
  type JWTPayload,
  jwtVerify,
  type JWTVerifyGetKey,
} from 'jose';
import { isName, limits, Outage, ownerAddress, Refused, SECOND_MS } from '#domain';
import { FairCache } from '#shares';
import { AuthSettings, type OidcSettings } from './auth-settings';
import { type Caller, type ReadGrant, SCOPES } from './caller';
import { type Keyring, secretOf } from './keyring';
import { Keys } from './keys';
import { readGrantClaim } from './read-grant-claim';
import { BUILT_IN_ALGORITHM } from './sign-token';

interface Verdict {
  readonly caller: Caller;
  readonly keyring: Keyring;
  readonly untilMs: number;
}

// Only asymmetric ones: a provider's public key must never serve as an HMAC secret.
const OIDC_ALGORITHMS = ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'ES256', 'ES384', 'ES512', 'EdDSA'];
const OIDC_CLOCK_TOLERANCE_SECONDS = 5;
// A key that the provider withdraws stops working within two minutes: these two, and an open stream's next check.
const KEY_SET_MS = 60_000;
const VERDICT_MS = 45_000;
const JWKS_REFETCH_PAUSE_MS = 1000;
const CACHE_BYTES = 16 * 1024 * 1024;

export const unauthenticated = (detail: string) => new Refused({ code: 'UNAUTHENTICATED', detail });

/** Checks a token's signature once, and its expiry every time. */
@Injectable()
export class TokenVerifier {
  private readonly verified = new FairCache<Verdict>(CACHE_BYTES);
  private readonly provider: (OidcSettings & { getKey: JWTVerifyGetKey }) | null;

  constructor(
    private readonly keys: Keys,
    { oidc }: AuthSettings,
  ) {
    this.provider = oidc && { ...oidc, getKey: remoteKeys(oidc.jwksUrl) };
  }

  async verify(token: unknown): Promise<Caller> {
    if (typeof token !== 'string' || token === '') throw unauthenticated('A bearer token is required.');
    let known = this.verdictOn(token);
    if (!known) {
      const keyring = this.keys.current();
      known = { caller: await this.check(token, keyring), keyring, untilMs: performance.now() + VERDICT_MS };
      this.verified.set(known.caller.tenantHash, token, known, 2 * token.length + 512);
    }
    if (known.caller.expiresAtMs <= Date.now()) throw unauthenticated('The token has expired.');
    return known.caller;
  }

  knows(token: unknown): boolean {
    return typeof token === 'string' && this.verdictOn(token) !== undefined;
  }

  private verdictOn(token: string): Verdict | undefined {
    const known = this.verified.get(token);
    return known?.keyring === this.keys.current() && performance.now() < known.untilMs ? known : undefined;
  }

  private async check(token: string, keyring: Keyring): Promise<Caller> {
    if (token.length > limits.tokenChars) throw unauthenticated('The token is too long.');
    try {
      const { alg, kid } = decodeProtectedHeader(token);
      if (this.provider && alg !== BUILT_IN_ALGORITHM) {
        const { getKey, issuer, audience, tenantClaim, scopeClaim } = this.provider;
        const options = { algorithms: OIDC_ALGORITHMS, issuer, audience, clockTolerance: OIDC_CLOCK_TOLERANCE_SECONDS };
        const { payload } = await jwtVerify(token, getKey, options);
        const caller = callerOf(payload, tenantClaim, scopeClaim, null);
        // A provider may well have a scope of that name for something else, and this one reads the whole tenant.
        return { ...caller, scopes: new Set([...caller.scopes].filter((scope) => scope !== 'feed')) };
      }
      const key = keyring.signing.find((candidate) => candidate.kid === kid);
      if (!key) throw unauthenticated('The token is not signed by a key that is known here.');
      const { payload } = await jwtVerify(token, secretOf(key), {
        algorithms: [BUILT_IN_ALGORITHM],
      });
      return callerOf(
        payload,
        'tenant',
        'scope',
        payload.read_grant === undefined ? null : readGrantClaim.parse(payload.read_grant),
      );
    } catch (error) {
      if (error instanceof Refused || error instanceof Outage) throw error;
      if (error instanceof errors.JWTExpired) throw unauthenticated('The token has expired.');
      if (error instanceof errors.JWTClaimValidationFailed) throw badClaim(error.claim);
      throw unauthenticated('The token is malformed, or its signature is wrong.');
    }
  }
}

function remoteKeys(url: string): JWTVerifyGetKey {
  const keys = createRemoteJWKSet(new URL(url), { cacheMaxAge: KEY_SET_MS, cooldownDuration: JWKS_REFETCH_PAUSE_MS });
  return async (header, token) => {
    try {
      return await keys(header, token);
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys) throw error;
      throw new Outage("The identity provider's keys cannot be fetched.", error);
    }
  };
}

const badClaim = (claim: string) => unauthenticated(`The token's "${claim}" claim is missing or not accepted.`);

function callerOf(claims: JWTPayload, tenantClaim: string, scopeClaim: string, readGrant: ReadGrant | null): Caller {
  const { sub, iat, exp, jti, [tenantClaim]: tenant, [scopeClaim]: scope } = claims;
  if (!isName(tenant)) throw badClaim(tenantClaim);
  if (!isName(sub)) throw badClaim('sub');
  if (iat === undefined) throw badClaim('iat');
  if (exp === undefined) throw badClaim('exp');

  const named: unknown[] = typeof scope === 'string' ? scope.split(' ') : Array.isArray(scope) ? scope : [];
  const address = ownerAddress(tenant, sub);
  return {
    tenant,
    principal: sub,
    ...address,
    shareKey: readGrant ? `${address.tenantHash}.read` : address.tenantHash,
    scopes: new Set(SCOPES.filter((known) => named.includes(known))),
    issuedAtSeconds: Math.floor(iat),
    expiresAtMs: exp * SECOND_MS,
    jti: typeof jti === 'string' ? jti : undefined,
    readGrant,
  };
}
