import { randomUUID } from 'node:crypto';
import { SCOPES, signToken } from '#auth';
import { parseTtl } from '../arguments';
import { readKeyring } from '../data-dir/keys';
import { printProgress, printResult, type GlobalOptions } from '../output';

export async function token(
  options: GlobalOptions & { tenant: string; principal: string; scope: string; ttl: string },
) {
  const { tenant, principal } = options;
  const request = { tenant, principal, scopes: parseScopes(options.scope), ttlSeconds: parseTtl(options.ttl) };
  const [nowMs, jti] = [Date.now(), randomUUID()];
  const signed = await signToken(await readKeyring(options.dataDir), { ...request, nowMs, jti });
  const expiresAt = new Date((Math.floor(nowMs / 1000) + request.ttlSeconds) * 1000);
  printResult(options, { token: signed, jti, expires_at: expiresAt.toISOString() }, signed);
  // A script may take both streams for the token.
  if (!options.json && process.stderr.isTTY) printProgress(`Its jti, by which it can be revoked: ${jti}`);
}

/** The server ignores a scope that it does not know, so a typo has to be caught here. */
function parseScopes(text: string): string[] {
  const scopes = text.split(/[\s,]+/).filter(Boolean);
  if (scopes.length > 0 && scopes.every((scope) => (SCOPES as readonly string[]).includes(scope))) return scopes;
  throw new Error(`--scope takes one or more of ${SCOPES.join(', ')}, not "${text}"`);
}
