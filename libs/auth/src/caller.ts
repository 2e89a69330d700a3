export const SCOPES = ['read', 'write', 'delegate', 'bindings', 'feed', 'admin'] as const;
export type Scope = (typeof SCOPES)[number];

/** Who was given a token, and when: what a revocation is matched against. */
export interface Issue {
  readonly principal: string;
  readonly issuedAtSeconds: number;
  readonly jti?: string;
}

/** All that a read token may read. */
export interface ReadGrant {
  readonly ref: string;
  readonly incarnation: string;
  /** Null for every generation. */
  readonly generation: number | null;
  /** The token that made it. A share outlives that, and names only its own principal. */
  readonly parent: Issue;
  /** The id of the share, if the token is one's. */
  readonly share?: string;
}

/** What a verified token says. */
export interface Caller extends Issue {
  readonly tenant: string;
  readonly tenantHash: string;
  readonly ownerHash: string;
  /** Whose share of each resource it spends. A tenant's read tokens have one of their own, since anybody may hold them. */
  readonly shareKey: string;
  readonly scopes: ReadonlySet<Scope>;
  readonly expiresAtMs: number;
  readonly readGrant: ReadGrant | null;
}

/** Whose rate and streams it uses up. A read token's are its own, and not those of the session's owner. */
export const limitKeyOf = ({ readGrant, jti, ownerHash }: Caller) => (readGrant ? `${ownerHash}.${jti}` : ownerHash);
