import { hash } from 'node:crypto';

export interface SessionNames {
  readonly tenant: string;
  readonly principal: string;
  readonly ref: string;
}

/** Hashes stand for names in subjects and row keys, so that neither wildcards nor personal data reach them. */
export interface TenantAddress {
  readonly tenantHash: string;
}

export interface OwnerAddress extends TenantAddress {
  readonly ownerHash: string;
}

export interface SessionAddress extends OwnerAddress {
  readonly sessionHash: string;
}

declare const authorized: unique symbol;

/** Marks what a caller has been allowed to reach. Only `libs/auth` makes such values, and every read demands one. */
export interface Authorized<Reach extends string> {
  readonly [authorized]: Reach;
}

export type TenantKey = Authorized<'tenant'> & TenantAddress & { readonly tenant: string };
export type OwnerKey = Authorized<'owner'> & OwnerAddress & Omit<SessionNames, 'ref'>;
export type SessionKey = Authorized<'session'> & SessionAddress & SessionNames;

/** 132 bits in 22 URL-safe characters. Names hold no control characters, so the separator is unambiguous. */
export function digest(...parts: string[]): string {
  return hash('sha256', parts.join('\n'), 'base64url').slice(0, 22);
}

export function ownerAddress(tenant: string, principal: string): OwnerAddress {
  return { tenantHash: digest(tenant), ownerHash: digest(tenant, principal) };
}

export function sessionHashOf({ tenant, principal, ref }: SessionNames): string {
  return digest(tenant, principal, ref);
}

/** Derived, not stored: a reader past a deadline can name a generation that nobody has committed yet. */
export function sessionIdOf(incarnation: string, generation: number): string {
  return derivedUuid(incarnation, generation);
}

/** Whoever has the same name and number arrives at the same. */
export function derivedUuid(name: string, number: number): string {
  const hex = hash('sha256', `${name}\n${number}`, 'hex');
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
