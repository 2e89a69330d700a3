import type { JWTPayload } from 'jose';
import { isName, isRecord, ownerAddress, SECOND_MS } from '#domain';
import { badClaim } from './bad-token';
import type { Caller, ReadGrant, Scope } from './caller';

export const NAME_RULE = '1 to 255 characters without control characters';

/** The claim of exactly that name, or else at that dotted path. A step of the path may have dots of its own. */
export function claimAt(claims: unknown, path: string): unknown {
  if (!isRecord(claims)) return undefined;
  if (Object.hasOwn(claims, path)) return claims[path];
  for (const [name, inner] of Object.entries(claims)) {
    const found = path.startsWith(`${name}.`) ? claimAt(inner, path.slice(name.length + 1)) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}

export function nameAt(claims: JWTPayload, path: string): string {
  const value = claimAt(claims, path);
  if (isName(value)) return value;
  throw badClaim(path, value, NAME_RULE);
}

/** A list, or a string with spaces. */
export function wordsAt(claims: JWTPayload, path: string): unknown[] {
  const value = claimAt(claims, path);
  return typeof value === 'string' ? value.split(' ') : Array.isArray(value) ? value : [];
}

/** What built-in tokens and a provider's each say in their own way. */
interface Identity {
  readonly tenant: string;
  readonly principal: string;
  readonly scopes: readonly Scope[];
  readonly id: unknown;
  readonly readGrant: ReadGrant | null;
}

export function callerOf({ iat, exp }: JWTPayload, { tenant, principal, scopes, id, readGrant }: Identity): Caller {
  if (iat === undefined) throw badClaim('iat', iat, 'a time in seconds');
  if (exp === undefined) throw badClaim('exp', exp, 'a time in seconds');
  const address = ownerAddress(tenant, principal);
  return {
    tenant,
    principal,
    ...address,
    shareKey: readGrant ? `${address.tenantHash}.read` : address.tenantHash,
    scopes: new Set(scopes),
    issuedAtSeconds: Math.floor(iat),
    expiresAtMs: exp * SECOND_MS,
    jti: typeof id === 'string' ? id : undefined,
    readGrant,
  };
}
