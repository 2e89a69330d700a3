import { existsSync } from 'node:fs';
import { Bus, Misconfigured, refuseOldServices } from '#log';
import { Database, type Deployment } from '#projections';
import { brokerSide, createLogger, joinStores, type Logger, readSettings, type Settings } from '#runtime';
import { layoutOf } from '../data-dir/layout';
import { lockHolder } from '../data-dir/lock';
import { readServicesEnv, type Env } from '../data-dir/services-env';
import { messageOf } from '../output';
import { ownDataDir, startServers } from '../servers/local-servers';
import { exitSoon, stopped, stopSignal } from './until-stopped';

export interface Connections {
  env: Env;
  settings: Settings;
  bus: Bus;
  database: Database;
  logger: Logger;
}

/**
 * Finds the servers that a maintenance command is meant for: those that the environment names, else those of the `up`
 * that runs in the data directory, else the directory's own, which it starts for the while.
 */
export async function withServers<T>(
  dataDir: string,
  { create }: { create: boolean },
  work: (env: Env) => Promise<T>,
): Promise<T> {
  const env = process.env;
  readSettings(env);
  if (env.SESSIONLOG_NATS_URL && env.SESSIONLOG_DATABASE_URL) return work(env);

  const layout = layoutOf(dataDir);
  const ofUp = (await lockHolder(layout.ownerLock)) && (await readServicesEnv(layout));
  if (ofUp) return work({ ...env, ...ofUp });

  if (!create && !existsSync(layout.natsStore) && !existsSync(layout.postgres)) {
    throw new Error(
      `There is no data in ${layout.root}. Name another --data-dir, or set SESSIONLOG_NATS_URL and SESSIONLOG_DATABASE_URL.`,
    );
  }
  const signal = stopSignal();
  const lock = await ownDataDir(layout);
  try {
    const servers = await startServers(layout, env, signal);
    const working = work({
      ...env,
      SESSIONLOG_NATS_URL: servers.natsUrl,
      SESSIONLOG_DATABASE_URL: servers.databaseUrl,
    });
    const interrupted = stopped(signal).then(() => Promise.reject(signal.reason as Error));
    return await Promise.race([working, interrupted]).finally(() => servers.stop());
  } finally {
    await lock.release();
    if (signal.aborted) exitSoon();
  }
}

/** Unlike a service, a command does not wait for a server that is down. */
export async function withConnections<T>(env: Env, work: (connections: Connections) => Promise<T>): Promise<T> {
  const settings = readSettings(env);
  const logger = createLogger(settings.logLevel);
  const bus = await Bus.connect(String(settings.natsUrl), 'sessionlog', logger).catch(unreachable('NATS'));
  try {
    await refuseOldServices(bus);
    const database = await Database.open(String(settings.databaseUrl), logger).catch(unreachable('Postgres'));
    return await work({ env, settings, bus, database, logger }).finally(() => database.close());
  } finally {
    await bus.close();
  }
}

const unreachable = (server: string) => (cause: unknown) => {
  throw cause instanceof Misconfigured ? cause : new Error(`Cannot reach ${server}: ${messageOf(cause)}`, { cause });
};

export function openLog({ bus, database, settings, logger }: Connections): Promise<Deployment> {
  return joinStores(brokerSide(bus, settings), database, settings, logger);
}

export function withDeployment<T>(dataDir: string, work: (deployment: Deployment, env: Env) => Promise<T>): Promise<T> {
  return withServers(dataDir, { create: false }, (env) =>
    withConnections(env, async (connections) => work(await openLog(connections), env)),
  );
}
