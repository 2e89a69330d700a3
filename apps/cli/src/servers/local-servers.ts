import { chmod, mkdir } from 'node:fs/promises';
import type { Layout } from '../data-dir/layout';
import { tryLock, withLock, type Lock } from '../data-dir/lock';
import { ensureSecrets } from '../data-dir/secrets';
import { dropBallastIfFull, keepBallast } from './ballast';
import { prepareNats, readSyncInterval } from './nats';
import { SERVICES_USER } from './nats-config';
import { LOOPBACK } from './ports';
import { DATABASE, preparePostgres } from './postgres';
import { stopLeftover, SupervisedServer, type ServerSpec } from './supervised-server';

export interface LocalServers {
  natsUrl: string;
  databaseUrl: string;
  /** Undefined where the environment names a server of its own. */
  nats?: SupervisedServer;
  postgres?: SupervisedServer;
  stop(): Promise<void>;
}

/** Makes this process the only one that runs the directory's servers. */
export async function ownDataDir(layout: Layout): Promise<Lock> {
  if (await mkdir(layout.root, { recursive: true })) await chmod(layout.root, 0o700);
  await dropBallastIfFull(layout);
  const lock = await tryLock(layout.ownerLock);
  if ('heldBy' in lock) {
    throw new Error(
      `${layout.root} is in use: sessionlog is already running there (pid ${lock.heldBy}). ` +
        'Stop it, or name another --data-dir.',
    );
  }
  return lock;
}

/** Starts whichever of NATS and Postgres the environment does not name. The caller owns the directory. */
export async function startServers(
  layout: Layout,
  env: NodeJS.ProcessEnv,
  signal?: AbortSignal,
): Promise<LocalServers> {
  await Promise.all([stopLeftover(layout, 'nats'), stopLeftover(layout, 'postgres')]);
  const secrets = await withLock(layout.editLock, () => ensureSecrets(layout));

  const started: SupervisedServer[] = [];
  const stop = async () => void (await Promise.all(started.map((server) => server.stop())));
  const start = async (spec: Promise<ServerSpec>) => {
    const server = new SupervisedServer(layout, await spec);
    await server.start(signal);
    started.push(server);
    return server;
  };
  const starting = [
    env.SESSIONLOG_NATS_URL ? undefined : start(prepareNats(layout, readSyncInterval(env), signal)),
    env.SESSIONLOG_DATABASE_URL ? undefined : start(preparePostgres(layout, secrets.postgres, signal)),
  ].map((server) => Promise.resolve(server));

  const failures = (await Promise.allSettled(starting)).flatMap((one) =>
    one.status === 'rejected' ? [one.reason as Error] : [],
  );
  if (failures.length > 0) {
    await stop();
    throw new AggregateError(failures, failures.map((failure) => failure.message).join('\n'));
  }
  const [nats, postgres] = await Promise.all(starting);
  // NATS stops storing for good after a write that found the disk full. Postgres ends, and is started again.
  const stopKeeping = keepBallast(layout, () => nats?.restart());
  return {
    natsUrl: env.SESSIONLOG_NATS_URL || `nats://${SERVICES_USER}:${secrets.natsServices}@${LOOPBACK}:${nats?.port}`,
    // It has no TLS, whatever PGSSLMODE asks of other servers.
    databaseUrl:
      env.SESSIONLOG_DATABASE_URL ||
      `postgres://${DATABASE}:${secrets.postgres}@${LOOPBACK}:${postgres?.port}/${DATABASE}?sslmode=disable`,
    nats,
    postgres,
    stop: () => stopKeeping().then(stop),
  };
}
