import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseError } from 'pg';
import type { Log, Logger } from '#log';
import type { Database } from '../database';
import { ShardRun } from './shard-run';
import { CheckpointMoved } from './store-batch';

const RETRY_MS = 500;
const UNDEFINED_TABLE = '42P01';

/** Keeps every shard projected until `signal` aborts. One copy owns each shard, and the others stand by. */
export async function project(database: Database, log: Log, logger: Logger, signal: AbortSignal): Promise<void> {
  await Promise.all(log.streams.map((_, shard) => projectShard(shard)));

  async function projectShard(shard: number): Promise<void> {
    let lastComplaint = '';
    while (!signal.aborted) {
      try {
        await database.exclusively(shard, { wait: signal }, (client) =>
          new ShardRun(client, log, shard, logger).run(signal),
        );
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
}
