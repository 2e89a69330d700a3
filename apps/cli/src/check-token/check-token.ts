import { existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { BadToken, type Caller, fixedKeys, generateKeyring, scopeWarning, TokenVerifier } from '#auth';
import type { Problem } from '#contracts';
import { Outage } from '#domain';
import { readSettings } from '#runtime';
import { printable, warn } from '../client/terminal';
import { findUrl } from '../data-dir/connection';
import { keysFile, readKeyring } from '../data-dir/keys';
import { layoutOf } from '../data-dir/layout';
import { lockHolder } from '../data-dir/lock';
import { type Env, readServicesEnv } from '../data-dir/services-env';
import { type GlobalOptions, messageOf, printResult } from '../output';
import { tokenIn } from './token-in';

const SERVER_TIMEOUT_MS = 20_000;

type Answer = Partial<Pick<Problem, 'code' | 'detail'>>;

const failure = (code: string, message: string) => Object.assign(new Error(printable(message.trim())), { code });

/** Checks a token as a service would. The environment's settings come first, then those of the directory's `up`. */
export async function checkToken(given: string, options: GlobalOptions): Promise<void> {
  const token = tokenIn(given === '-' ? (await buffer(process.stdin)).toString() : given);
  const layout = layoutOf(options.dataDir);
  const ofUp = (await lockHolder(layout.ownerLock)) ? await readServicesEnv(layout) : undefined;
  const env = withSettingsOf(ofUp ?? {});
  const warning = scopeWarning(authOf(env).oidc);
  if (warning) warn(warning);
  const caller = await verify(token, env, options.dataDir);

  // An `up` with other settings would refuse a token that is being tried with new ones.
  const hasServer = env.SESSIONLOG_URL || (ofUp && isDeepStrictEqual(authOf(ofUp), authOf(env)));
  if (hasServer) await askServer(await findUrl(options.dataDir), token, caller);
  else warn('No server with these settings was asked whether the token is revoked. SESSIONLOG_URL names one.');
  print(caller, options);
}

/** Two providers' settings are never mixed. */
function withSettingsOf(up: Env): Env {
  const applies = ([name]: [string, unknown]) => !process.env.SESSIONLOG_JWKS_URL || !/^SESSIONLOG_JW/.test(name);
  return { ...Object.fromEntries(Object.entries(up).filter(applies)), ...process.env };
}

function authOf(env: Env) {
  const { keys, oidc } = readSettings(env);
  return { keys, oidc };
}

async function verify(token: string, env: Env, dataDir: string): Promise<Caller> {
  const settings = authOf(env);
  // A provider's token needs no built-in keys.
  const needsKeys = !settings.oidc || settings.keys || existsSync(keysFile(dataDir, env));
  const keys = fixedKeys(needsKeys ? await readKeyring(dataDir, env) : generateKeyring());
  try {
    return await new TokenVerifier(keys, settings, { onKeyFetchFailure: () => undefined }).verify(token);
  } catch (error) {
    if (error instanceof BadToken) throw failure(error.refusal.code, `${error.message} ${error.explanation}`);
    if (!(error instanceof Outage)) throw error;
    throw failure('UNAVAILABLE', `${error.message} Check SESSIONLOG_JWKS_URL: ${messageOf(error.cause)}`);
  }
}

/** Only a server knows of revocations, and of what has become of a read token's session. */
async function askServer(url: string, token: string, { readGrant }: Caller): Promise<void> {
  const path = readGrant ? `/v1/sessions/${encodeURIComponent(readGrant.ref)}/events?limit=1` : '/v1/policy';
  const request = { headers: { authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(SERVER_TIMEOUT_MS) };
  const problem = await fetch(url + path, request)
    .then(async (response) => {
      const body = (await response.json()) as Answer;
      return response.ok ? null : body;
    })
    .catch((error: Error): Answer => ({ detail: messageOf(error.cause ?? error) }));
  if (problem?.code === 'UNAUTHENTICATED' || problem?.code === 'PERMISSION_DENIED')
    throw failure(problem.code, `The token is genuine, but the server refuses it. ${problem.detail}`);
  if (problem) warn(`The server could not say whether the token is revoked: ${problem.detail}`);
}

function print({ tenant, principal, scopes, jti, expiresAtMs, readGrant }: Caller, options: GlobalOptions): void {
  const result = {
    tenant,
    principal,
    scopes: [...scopes],
    id: jti ?? null,
    expires_at: new Date(expiresAtMs).toJSON() as string | null,
    reads_only: readGrant?.ref ?? null,
  };
  const lines = [
    `tenant     ${tenant}`,
    `principal  ${principal}`,
    `scopes     ${readGrant ? `only reading the session ${readGrant.ref}` : result.scopes.join(' ') || 'none'}`,
    `id         ${jti ?? 'none, so it can be revoked only with its principal'}`,
    `expires    ${result.expires_at ?? 'never'}`,
  ];
  printResult(options, result, lines.map(printable).join('\n'));
}
