import { Injectable } from '@nestjs/common';
import { decodeProtectedHeader, errors, jwtVerify } from 'jose';
import { limits, Outage, Refused, SECOND_MS } from '#domain';
import { FairCache } from '#shares';
import { AuthSettings, type OidcSettings } from './auth-settings';
import { badClaim, BadToken, expired, unauthenticated } from './bad-token';
import { type Caller, SCOPES } from './caller';
import { callerOf, nameAt, wordsAt } from './claims';
import { type Keyring, secretOf } from './keyring';
import { Keys } from './keys';
import { providersCaller } from './provider-claims';
import { ProviderKeys } from './provider-keys';
import { readGrantClaim } from './read-grant-claim';
import { BUILT_IN_ALGORITHM } from './sign-token';

interface Verdict {
  readonly caller: Caller;
  readonly keyring: Keyring;
  readonly untilMs: number;
}

interface Provider {
  readonly settings: OidcSettings;
  readonly keys: ProviderKeys;
}

export abstract class ProviderObserver {
  abstract onKeyFetchFailure(error: unknown): void;
}

// Only asymmetric ones: a provider's public key must never serve as an HMAC secret.
const OIDC_ALGORITHMS = ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'ES256', 'ES384', 'ES512', 'EdDSA'];
const OIDC_CLOCK_TOLERANCE_SECONDS = 5;
// A key that the provider withdraws stops working within two minutes: the minute for which fetched keys are fresh,
// this, and an open stream's next check.
const VERDICT_MS = 45_000;
const CACHE_BYTES = 16 * 1024 * 1024;

/** Checks a token's signature once, and its expiry every time. */
@Injectable()
export class TokenVerifier {
  private readonly verified = new FairCache<Verdict>(CACHE_BYTES);
  private readonly provider: Provider | null;

  constructor(
    private readonly keys: Keys,
    { oidc }: AuthSettings,
    observer: ProviderObserver,
  ) {
    this.provider = oidc && { settings: oidc, keys: new ProviderKeys(oidc, (err) => observer.onKeyFetchFailure(err)) };
  }

  async verify(token: unknown): Promise<Caller> {
    if (typeof token !== 'string' || token === '') throw unauthenticated('A bearer token is required.');
    let known = this.verdictOn(token);
    if (!known) {
      const keyring = this.keys.current();
      known = { caller: await this.check(token, keyring), keyring, untilMs: performance.now() + VERDICT_MS };
      this.verified.set(known.caller.tenantHash, token, known, 2 * token.length + 512);
    }
    if (known.caller.expiresAtMs <= Date.now()) throw expired(known.caller.expiresAtMs);
    return known.caller;
  }

  keepProviderKeysFresh(until: AbortSignal): void {
    this.provider?.keys.keepFresh(until);
  }

  knows(token: unknown): boolean {
    return typeof token === 'string' && this.verdictOn(token) !== undefined;
  }

  private verdictOn(token: string): Verdict | undefined {
    const known = this.verified.get(token);
    return known?.keyring === this.keys.current() && performance.now() < known.untilMs ? known : undefined;
  }

  private async check(token: string, keyring: Keyring): Promise<Caller> {
    if (token.length > limits.tokenChars)
      throw new BadToken('The token is too long.', `It may have ${limits.tokenChars} characters.`);
    try {
      const { alg, kid } = decodeProtectedHeader(token);
      if (this.provider && alg !== BUILT_IN_ALGORITHM) return await checkProviders(token, this.provider);
      const key = keyring.signing.find((candidate) => candidate.kid === kid);
      if (key) return await checkBuiltIn(token, secretOf(key));
      throw unknownKey(alg, kid);
    } catch (error) {
      throw refusalFor(error, token);
    }
  }
}

async function checkBuiltIn(token: string, secret: Buffer): Promise<Caller> {
  const { payload } = await jwtVerify(token, secret, { algorithms: [BUILT_IN_ALGORITHM] });
  const named = wordsAt(payload, 'scope');
  return callerOf(payload, {
    tenant: nameAt(payload, 'tenant'),
    principal: nameAt(payload, 'sub'),
    scopes: SCOPES.filter((scope) => named.includes(scope)),
    id: payload.jti,
    readGrant: payload.read_grant === undefined ? null : readGrantClaim.parse(payload.read_grant),
  });
}

async function checkProviders(token: string, { settings, keys }: Provider): Promise<Caller> {
  const options = { algorithms: OIDC_ALGORITHMS, clockTolerance: OIDC_CLOCK_TOLERANCE_SECONDS };
  const { payload } = await jwtVerify(token, (header) => keys.keyFor(header), options);
  return providersCaller(payload, settings);
}

function unknownKey(alg: unknown, kid: unknown): BadToken {
  const explanation =
    alg === BUILT_IN_ALGORITHM
      ? `No built-in key has the id ${JSON.stringify(kid)}. A provider must sign with an asymmetric key, and not with ${alg}.`
      : `It is signed with ${JSON.stringify(alg)}, as by an identity provider, and SESSIONLOG_JWKS_URL is not set.`;
  return new BadToken('The token is not signed by a key that is known here.', explanation);
}

function refusalFor(error: unknown, token: string): Error {
  if (error instanceof Refused || error instanceof Outage) return error;
  if (error instanceof errors.JWTExpired) return expired(Number(error.payload.exp) * SECOND_MS);
  if (error instanceof errors.JWTClaimValidationFailed) {
    const expected = error.claim === 'nbf' ? 'a time in seconds that has come' : 'a time in seconds';
    return badClaim(error.claim, error.payload[error.claim], expected);
  }
  return new BadToken('The token is malformed, or its signature is wrong.', flawOf(token, error));
}

function flawOf(token: string, error: unknown): string {
  const parts = token.split('.').length;
  if (parts === 5) return 'It is encrypted, as when the app has asked for a token without an audience.';
  if (parts !== 3)
    return `A JWT has three parts with dots between them, and this has ${parts}. It may be opaque, or cut off.`;
  if (error instanceof errors.JWSSignatureVerificationFailed)
    return 'The signature does not match. It may be cut off, or changed.';
  return error instanceof errors.JOSEError ? `The check said: ${error.message}.` : 'It is not a JWT.';
}
