import { SCOPES, signToken } from '#auth';
import { readKeyring } from '../data-dir/keys';
import { printResult, type GlobalOptions } from '../output';

const SECONDS_IN = { '': 1, s: 1, m: 60, h: 3_600, d: 86_400 };
const MAX_TTL_DAYS = 36_500;

export async function token(
  options: GlobalOptions & { tenant: string; principal: string; scope: string; ttl: string },
) {
  const { tenant, principal } = options;
  const request = { tenant, principal, scopes: parseScopes(options.scope), ttlSeconds: parseTtl(options.ttl) };
  const nowMs = Date.now();
  const signed = await signToken(await readKeyring(options.dataDir), { ...request, nowMs });
  const expiresAt = new Date((Math.floor(nowMs / 1000) + request.ttlSeconds) * 1000);
  printResult(options, { token: signed, expires_at: expiresAt.toISOString() }, signed);
}

/** The server ignores a scope that it does not know, so a typo has to be caught here. */
function parseScopes(text: string): string[] {
  const scopes = text.split(/[\s,]+/).filter(Boolean);
  if (scopes.length > 0 && scopes.every((scope) => (SCOPES as readonly string[]).includes(scope))) return scopes;
  throw new Error(`--scope takes one or more of ${SCOPES.join(', ')}, not "${text}"`);
}

function parseTtl(text: string): number {
  const match = /^(\d+(?:\.\d+)?)([smhd]?)$/.exec(text);
  const seconds = match ? Math.round(Number(match[1]) * SECONDS_IN[match[2] as keyof typeof SECONDS_IN]) : 0;
  if (seconds >= 1 && seconds <= MAX_TTL_DAYS * SECONDS_IN.d) return seconds;
  throw new Error(`--ttl takes a time from 1s to ${MAX_TTL_DAYS}d, such as 90s, 15m or 1h, not "${text}"`);
}
