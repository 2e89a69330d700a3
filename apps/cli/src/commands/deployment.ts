import { existsSync } from 'node:fs';
import type { INestApplicationContext } from '@nestjs/common';
import { BlobStore } from '#blobs';
import { Pairing } from '#projections';
import { RecoveryModule } from '#recovery';
import { readSettings, runCommand } from '#runtime';
import { layoutOf } from '../data-dir/layout';
import { lockHolder } from '../data-dir/lock';
import { type Env, readServicesEnv } from '../data-dir/services-env';
import { ownDataDir, startServers } from '../servers/local-servers';
import { exitSoon, stopped, stopSignal } from './until-stopped';

/** Both stores, with the providers of the libraries that work on them. */
export type Stores = Pick<INestApplicationContext, 'get'>;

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

/** Unlike a service, a command does not wait for a server that is down. The two are not joined yet: see `Pairing`. */
export function withConnections<T>(env: Env, work: (stores: Stores) => Promise<T>): Promise<T> {
  return runCommand([RecoveryModule], readSettings(env), work);
}

export function withDeployment<T>(dataDir: string, work: (stores: Stores, env: Env) => Promise<T>): Promise<T> {
  return withServers(dataDir, { create: false }, (env) =>
    withConnections(env, async (stores) => {
      await stores.get(Pairing).join();
      await stores.get(BlobStore).refuseWrongStore();
      return work(stores, env);
    }),
  );
}
