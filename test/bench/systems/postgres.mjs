import { join } from 'node:path';
import pg from 'pg';
import { appendBody, readAll } from './paged-api.mjs';
import { requireBuilt, scratchDir, startNode } from './processes.mjs';

/** A program in `peers`, on a Postgres that is started exactly as `up` starts its own. Its chats have our routes. */
export async function startPeer(file, ...args) {
  const dir = scratchDir();
  const { ownDataDir, startServers } = requireBuilt('apps/cli/src/servers/local-servers.js');
  const layout = requireBuilt('apps/cli/src/data-dir/layout.js').layoutOf(dir.path);
  const lock = await ownDataDir(layout);
  const servers = await startServers(layout, { SESSIONLOG_NATS_URL: 'none' });
  const program = join(import.meta.dirname, '../peers', file);
  const server = await startNode([program, servers.databaseUrl, ...args], /listening at (\S+)\n/);
  const database = new pg.Client(servers.databaseUrl);
  await database.connect();
  const headersOf = ({ index }, more) => ({ 'x-user': `user-${index}`, ...more });

  return {
    url: server.match[1],
    pids: [server.pid, servers.postgres.pid],
    call: (session, method, rest, body) => ({
      method,
      path: `/v1/sessions/${session.name}${rest}`,
      headers: headersOf(session, body && { 'content-type': 'application/json' }),
      body: body && JSON.stringify(body),
    }),
    sidebar: (session) => ({ method: 'GET', path: '/v1/sessions?limit=50', headers: headersOf(session) }),
    follow: (session) => ({ method: 'GET', path: `/v1/sessions/${session.name}/events`, headers: headersOf(session) }),
    database,
    databaseUrl: servers.databaseUrl,
    async stop() {
      await database.end();
      await server.stop();
      await servers.stop();
      await lock.release();
      dir.remove();
    },
  };
}

export async function startPostgresBaseline() {
  const system = {
    ...(await startPeer('postgres-baseline.mjs')),
    append: ({ name }, texts) => ({
      method: 'POST',
      path: `/sessions/${name}/events`,
      headers: { 'content-type': 'application/json' },
      body: appendBody(texts),
    }),
    page: ({ name }, cursor, limit) => ({
      method: 'GET',
      path: `/sessions/${name}/events?limit=${limit}&after=${cursor}`,
    }),
    readAll: (client, session) => readAll(system, client, session),
  };
  return system;
}
