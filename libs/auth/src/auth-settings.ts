import type { Scope } from './caller';

/** A condition on a claim. Without a value, the claim only has to be there. */
export interface RequiredClaim {
  readonly name: string;
  readonly value?: string;
  readonly negated: boolean;
}

/** How an identity provider's tokens are checked and read. Each claim is named as `claimAt` takes it. */
export interface OidcSettings {
  readonly jwksUrl: string;
  /** While its keys cannot be fetched, how long after their last fetch the known ones are used. */
  readonly keepKeysSeconds: number;
  readonly issuer: string;
  readonly audience: string;
  readonly audienceClaim: string;
  readonly requiredClaims: readonly RequiredClaim[];
  /** In place of `tenantClaim`. */
  readonly tenant: string | null;
  readonly tenantClaim: string;
  readonly principalClaim: string;
  readonly idClaim: string;
  readonly scopeClaim: string;
  /** Without one, our scopes but `feed` count under their own names. */
  readonly scopeMap: readonly (readonly [theirs: string, ours: Scope])[] | null;
  readonly defaultScopes: readonly Scope[];
}

export abstract class AuthSettings {
  abstract readonly keys: { readonly file: string } | { readonly json: string } | null;
  abstract readonly oidc: OidcSettings | null;
}
