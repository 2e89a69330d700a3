import { readSettings, runServices } from '#runtime';
import { removeConnection, type Connection } from '../data-dir/connection';
import { ensureKeysFile, hasInlineKeys, keysFile, readKeyring } from '../data-dir/keys';
import { layoutOf, type Layout } from '../data-dir/layout';
import { removeServicesEnv, writeServicesEnv, type Env } from '../data-dir/services-env';
import { printProgress, printResult, type GlobalOptions } from '../output';
import { ownDataDir, startServers } from '../servers/local-servers';
import { readSyncInterval } from '../servers/nats';
import { checkPorts } from '../servers/ports';
import { keepConnectionCurrent } from './connection-keeper';
import { loadService, SERVICE_NAMES } from './services';
import { drain, runUntilStopped, stopped } from './until-stopped';

const DEFAULT_PORT = 7400;

export function up(options: GlobalOptions & { port?: number }): Promise<void> {
  const layout = layoutOf(options.dataDir);
  const env: Env = { ...process.env };
  env.SESSIONLOG_PORT = String(options.port ?? (env.SESSIONLOG_PORT || DEFAULT_PORT));
  // A typo is found before anything starts.
  const settings = readSettings(env);
  readSyncInterval(env);

  return runUntilStopped(async (signal) => {
    const lock = await ownDataDir(layout);
    const withdraw = () => Promise.all([removeConnection(layout.root), removeServicesEnv(layout)]);
    try {
      await withdraw();
      await checkPorts(settings, '--port');
      if (!hasInlineKeys(env)) {
        const file = keysFile(layout.root, env);
        if (!env.SESSIONLOG_KEYS_FILE) await ensureKeysFile(file);
        // Absolute, because commands that run in other folders take it from here.
        env.SESSIONLOG_KEYS_FILE = file;
      }
      await readKeyring(layout.root, env);
      await serveUntilStopped(layout, env, options, signal);
    } finally {
      await withdraw();
      await lock.release();
    }
  });
}

async function serveUntilStopped(layout: Layout, given: Env, options: GlobalOptions, signal: AbortSignal) {
  const servers = await startServers(layout, given, signal);
  try {
    const env: Env = { ...given, SESSIONLOG_NATS_URL: servers.natsUrl, SESSIONLOG_DATABASE_URL: servers.databaseUrl };
    if (servers.nats) env.SESSIONLOG_DISK_PATH ||= layout.root;
    const settings = readSettings(env);
    const running = await runServices(await Promise.all(SERVICE_NAMES.map(loadService)), settings, signal);
    try {
      await writeServicesEnv(layout, env);
      const keeper = await keepConnectionCurrent(layout, env, servers, String(running.url));
      printResult(options, keeper.connection, welcome(keeper.connection, layout));
      await stopped(signal);
      printProgress('Stopping');
      await keeper.stop();
    } finally {
      await drain(running);
    }
  } finally {
    await servers.stop();
  }
}

function welcome({ url, token }: Connection, layout: Layout): string {
  const body = JSON.stringify({ events: [{ type: 'message', role: 'user', data: { content: 'Hi' } }] });
  return `sessionlog is ready at ${url}, with its data in ${layout.root}. Ctrl-C stops it.

Append an event:
  curl ${url}/v1/sessions/hello/events -H 'Authorization: Bearer ${token}' -H 'Content-Type: application/json' -d '${body}'

Open the dashboard:
  ${url}/admin/#token=${token}
`;
}
