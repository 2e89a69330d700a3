import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { connect } from 'nats';
import pg from 'pg';
import { appendBody, readAll } from './paged-api.mjs';
import { builtPath, requireBuilt, scratchDir, startNode } from './processes.mjs';

const PRINCIPALS = 64;

/** `sessionlog up` with its default settings, and a token for each of 64 principals. */
export async function startSessionlog(settings = {}, checkout = undefined) {
  const cli = builtPath('apps/cli/src/main.js', checkout);
  const dir = scratchDir();
  const up = await startNode([cli, 'up', '--port', '0', '--data-dir', dir.path], /#token=/, settings);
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
  const logState = async () => (await manager.streams.info('SESSIONLOG_LOG_0')).state;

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
        path: `/v1${session ? '' : '/admin'}/search?limit=20&q=${encodeURIComponent(q)}`,
        headers: session ? headersOf(session) : { authorization: admin },
      }),
      feed: (cursor = '') => ({
        method: 'GET',
        path: `/v1/feed?limit=500&after=${cursor}`,
        headers: { authorization: admin },
      }),
      follow: (session) => ({
        method: 'GET',
        path: path(session),
        headers: headersOf(session, { accept: 'text/event-stream' }),
      }),
      readAll: (client, session) => readAll(system, client, session),
      setPolicy: (policy) => ({
        method: 'PUT',
        path: '/v1/admin/policy',
        headers: { authorization: admin },
        body: JSON.stringify(policy),
      }),

      /** The clock stops only when the projector has caught up. */
      async settle(checkpoints = 'checkpoints') {
        const { last_seq } = await logState();
        while (!((await database.query(`SELECT position FROM ${checkpoints}`)).rows[0]?.position >= last_seq))
          await sleep(2);
      },
      run: (command) => promisify(execFile)(process.execPath, [cli, command, '--data-dir', dir.path]),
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
