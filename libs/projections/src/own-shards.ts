import { setTimeout as sleep } from 'node:timers/promises';
import { type ClientBase, DatabaseError } from 'pg';
import type { Deployment } from './deployment';
import { type MendingOptions, ShardMender } from './mending/shard-mender';
import { ShardRun } from './projector/shard-run';
import { CheckpointMoved } from './projector/store-batch';
import { takeStock } from './projector/take-stock';

const RETRY_MS = 500;
const UNDEFINED_TABLE = '42P01';

/** Keeps every shard projected and mended until `signal` aborts. One copy owns each shard, and the others stand by. */
export async function ownShards(deployment: Deployment, options: MendingOptions, signal: AbortSignal): Promise<void> {
  const { database, log, logger, buckets } = deployment;
  await Promise.all(log.streams.map((_, shard) => standBy(shard)));

  async function standBy(shard: number): Promise<void> {
    let lastComplaint = '';
    while (!signal.aborted) {
      try {
        // A copy that is cut off from NATS must leave the lock to one that is not.
        if (log.bus.connected)
          await database.exclusively(shard, { wait: signal, heartbeat: true }, (client) => own(client, shard));
      } catch (error) {
        if (error instanceof CheckpointMoved) continue;
        if (String(error) !== lastComplaint)
          logger.warn({ shard, err: error }, 'The projector failed, and will try again');
        lastComplaint = String(error);
        // The projection has been dropped. It is rebuilt like any other that is empty.
        if (error instanceof DatabaseError && error.code === UNDEFINED_TABLE)
          await database.migrate().catch(() => undefined);
      }
      await sleep(RETRY_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  async function own(client: ClientBase, shard: number): Promise<void> {
    // A new connection may be to an older Postgres.
    if (shard === 0) await Promise.all(buckets.map((bucket) => bucket.reconcile()));
    const projector = new ShardRun(client, deployment, (await takeStock(client, deployment, shard)).checkpoint);
    const mender = new ShardMender(projector, deployment, options);

    const over = new AbortController();
    const stop = () => over.abort();
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    const mending = mender.run(over.signal);
    try {
      await projector.run(over.signal, mender);
    } finally {
      signal.removeEventListener('abort', stop);
      stop();
      await Promise.race([mending, sleep(RETRY_MS)]);
    }
  }
}
