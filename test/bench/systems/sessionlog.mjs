import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { connect } from 'nats';
import pg from 'pg';
import { profiling } from '../profiles.mjs';
import { appendBody, readAll } from './paged-api.mjs';
import { builtPath, requireBuilt, scratchDir, startNode } from './processes.mjs';

export const PRINCIPALS = 64;
export const SEARCH_HITS = 20;
/** Of the servers that `up` has started. */
export const serverVersions = {};

/** `sessionlog up` with its default settings, and a token for each of 64 principals. */
export async function startSessionlog(checkout = undefined) {
  const cli = builtPath('apps/cli/src/main.js', checkout);
  const dir = scratchDir();
  const ipc = profiling.folder !== undefined;
  const preload = ipc ? ['--import', import.meta.resolve('./profiler.mjs')] : [];
  const up = await startNode([...preload, cli, 'up', '--port', '0', '--data-dir', dir.path], /#token=/, { ipc });
  const { url } = JSON.parse(readFileSync(join(dir.path, 'connection.json'), 'utf8'));
  const { layoutOf } = requireBuilt('apps/cli/src/data-dir/layout.js');
  const { env } = JSON.parse(readFileSync(layoutOf(dir.path).services, 'utf8'));
  const keyring = await requireBuilt('apps/cli/src/data-dir/keys.js').readKeyring(dir.path, env);
  const { signToken } = requireBuilt('libs/auth/src/index.js');

  const natsUrl = new URL(env.SESSIONLOG_NATS_URL);
  const nats = await connect({
    servers: natsUrl.host,
    user: natsUrl.username,
    pass: natsUrl.password,
    noAsyncTraces: true,
  });
  const manager = await nats.jetstreamManager();
  const database = new pg.Client(env.SESSIONLOG_DATABASE_URL);
  await database.connect();
  const logState = async (options) => (await manager.streams.info('SESSIONLOG_LOG_0', options)).state;
  serverVersions.nats = nats.info.version;
  serverVersions.postgres = (await database.query('SHOW server_version')).rows[0].server_version.split(' ')[0];

  /** The whole command, from its start to its end. It runs in a process of its own, so that is what is profiled. */
  async function run(...command) {
    const flags = ipc ? ['--cpu-prof', '--cpu-prof-dir', dir.path, '--cpu-prof-name', 'profile'] : [];
    const startedAt = performance.now();
    const { stdout } = await promisify(execFile)(process.execPath, [...flags, cli, ...command, '--data-dir', dir.path]);
    const seconds = (performance.now() - startedAt) / 1000;
    return { stdout, seconds, profile: ipc && JSON.parse(readFileSync(join(dir.path, 'profile'), 'utf8')) };
  }

  async function asTenant(tenant) {
    const bearer = async (principal, scopes) =>
      `Bearer ${await signToken(keyring, { tenant, principal, scopes, ttlSeconds: 86_400 })}`;
    const tokens = await Promise.all(
      Array.from({ length: PRINCIPALS }, (_, n) => bearer(`user-${n}`, ['read', 'write'])),
    );
    const admin = await bearer('admin', ['admin', 'feed']);
    const path = ({ name }) => `/v1/sessions/${name}/events`;
    const headersOf = ({ index }, more) => ({ authorization: tokens[index % PRINCIPALS], ...more });

    const system = {
      url,
      pids: [up.pid],
      token: tokens[0].split(' ')[1],
      profiler: ipc ? up.ask : undefined,
      append: (session, texts, { durability, key } = {}) => ({
        method: 'POST',
        path: path(session),
        headers: headersOf(session, { 'content-type': 'application/json', ...(key && { 'idempotency-key': key }) }),
        body: appendBody(texts, durability ? `,"durability":"${durability}"` : ''),
      }),
      page: (session, cursor, limit) => ({
        method: 'GET',
        path: `${path(session)}?generation=all&limit=${limit}&after=${cursor}`,
        headers: headersOf(session),
      }),
      /** Any other request of the session's owner. `rest` follows the session's path. */
      call: (session, method, rest, body) => ({
        method,
        path: `/v1/sessions/${session.name}${rest}`,
        headers: headersOf(session),
        body: body && JSON.stringify(body),
      }),
      sidebar: (session) => ({
        method: 'GET',
        path: '/v1/sessions?limit=50&include=last_message',
        headers: headersOf(session),
      }),
      list: (session) => ({ method: 'GET', path: '/v1/sessions?limit=50', headers: headersOf(session) }),
      /** As the session's owner, or without one as the admin. */
      search: (session, q) => ({
        method: 'GET',
        path: `/v1${session ? '' : '/admin'}/search?limit=${SEARCH_HITS}&q=${encodeURIComponent(q)}`,
        headers: session ? headersOf(session) : { authorization: admin },
      }),
      feed: (cursor = '') => ({
        method: 'GET',
        path: `/v1/feed?limit=500&after=${cursor}`,
        headers: { authorization: admin },
      }),
      follow: (session, { drafts } = {}) => ({
        method: 'GET',
        path: path(session) + (drafts ? '?draft=true' : ''),
        headers: headersOf(session, { accept: 'text/event-stream' }),
      }),
      readAll: (client, session) => readAll(system, client, session),
      setPolicy: (policy) => ({
        method: 'PUT',
        path: '/v1/admin/policy',
        headers: { authorization: admin },
        body: JSON.stringify(policy),
      }),
      sweep: () => ({ method: 'POST', path: '/v1/admin/sweep', headers: { authorization: admin } }),

      /** The clock stops only when the projector has caught up. */
      async settle(checkpoints = 'checkpoints', pollMs = 2) {
        const { last_seq } = await logState();
        while (!((await database.query(`SELECT position FROM ${checkpoints}`)).rows[0]?.position >= last_seq))
          await sleep(pollMs);
      },
      /** The search index and the feed follow at their own pace. */
      async settleAll() {
        for (const name of ['', 'search_', 'feed_']) await system.settle(`${name}checkpoints`, 20);
      },
      run,
      asTenant,
      nats,
      database,
      logState,
      async stop() {
        await Promise.all([nats.close(), database.end()]);
        await up.stop();
        dir.remove();
      },
    };
    return system;
  }
  return asTenant('bench');
}
