import { join } from 'node:path';
import { appendBody, readAll } from './paged-api.mjs';
import { requireBuilt, scratchDir, startNode } from './processes.mjs';

/** The baseline, on a Postgres that is started exactly as `up` starts its own. */
export async function startPostgresBaseline() {
  const dir = scratchDir();
  const { ownDataDir, startServers } = requireBuilt('apps/cli/src/servers/local-servers.js');
  const layout = requireBuilt('apps/cli/src/data-dir/layout.js').layoutOf(dir.path);
  const lock = await ownDataDir(layout);
  const servers = await startServers(layout, { SESSIONLOG_NATS_URL: 'none' });
  const program = join(import.meta.dirname, '../peers/postgres-baseline.mjs');
  const server = await startNode([program, servers.databaseUrl], /listening at (\S+)\n/);

  const system = {
    url: server.match[1],
    pids: [server.pid, servers.postgres.pid],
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
    async stop() {
      await server.stop();
      await servers.stop();
      await lock.release();
      dir.remove();
    },
  };
  return system;
}
