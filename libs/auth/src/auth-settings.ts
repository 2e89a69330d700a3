export interface OidcSettings {
  readonly jwksUrl: string;
  readonly issuer: string;
  readonly audience: string;
  readonly tenantClaim: string;
  readonly scopeClaim: string;
}

export abstract class AuthSettings {
  abstract readonly keys: { readonly file: string } | { readonly json: string } | null;
  abstract readonly oidc: OidcSettings | null;
}
