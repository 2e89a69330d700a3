import { randomUUID } from 'node:crypto';
import { SignJWT } from 'jose';
import { isName, SECOND_MS } from '#domain';
import type { ReadGrant } from './caller';
import { type Keyring, secretOf } from './keyring';
import { readGrantClaim } from './read-grant-claim';

export const BUILT_IN_ALGORITHM = 'HS256';

export interface TokenRequest {
  readonly tenant: string;
  readonly principal: string;
  readonly scopes: readonly string[];
  readonly ttlSeconds: number;
  readonly nowMs?: number;
  readonly jti?: string;
  readonly readGrant?: ReadGrant;
}

export async function signToken({ signing: [key] }: Keyring, request: TokenRequest): Promise<string> {
  for (const field of ['tenant', 'principal'] as const) {
    if (!isName(request[field]))
      throw new Error(`The ${field} must be 1 to 255 characters without control characters.`);
  }
  const nowSeconds = Math.floor((request.nowMs ?? Date.now()) / SECOND_MS);
  const read_grant = request.readGrant && readGrantClaim.encode(request.readGrant);
  return new SignJWT({ tenant: request.tenant, scope: request.scopes.join(' '), read_grant })
    .setProtectedHeader({ alg: BUILT_IN_ALGORITHM, kid: key.kid })
    .setSubject(request.principal)
    .setJti(request.jti ?? randomUUID())
    .setIssuedAt(nowSeconds)
    .setExpirationTime(nowSeconds + request.ttlSeconds)
    .sign(secretOf(key));
}
