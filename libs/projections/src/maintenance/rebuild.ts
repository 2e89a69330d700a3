import { setTimeout as sleep } from 'node:timers/promises';
import { type ClientBase, DatabaseError } from 'pg';
import { notices } from '#log';
import { ShardRun } from '../projector/shard-run';
import { CheckpointMoved } from '../projector/store-batch';
import { type Deployment, type OnProgress, pausingDisposals } from './shards';

const POLL_MS = 200;
const LOCK_NOT_AVAILABLE = '55P03';
const MOST_LOCK_ATTEMPTS = 200;

// The checkpoints are truncated too, not updated: a reader's older snapshot finds a truncated table empty, and must
// not pair that with the old checkpoint. Waiting for less than Postgres's deadlock timeout makes this side give way.
// Audit entries stay: after a power cut, Postgres may have the only copy of some.
const EMPTY = `
  BEGIN; SET LOCAL lock_timeout = 300;
  TRUNCATE sessions, checkpoints, commits, generations, leases, disposals, activity`;

/** Drops all that Postgres has of the log, and projects it again. The caller has made sure that the log has it all. */
export async function rebuild(deployment: Deployment, onProgress: OnProgress): Promise<void> {
  await resetProjection(deployment);
  await catchUp(deployment, onProgress);
}

/** A disposal that is under way relies on the rows. */
async function resetProjection({ database, log }: Deployment): Promise<void> {
  await pausingDisposals(database, async (client) => {
    await truncate(client);
    for (const [shard, stream] of log.streams.entries()) {
      await client.query('INSERT INTO checkpoints VALUES ($1, 0, NULL, $2)', [shard, await stream.lastPosition()]);
    }
    await client.query('COMMIT');
  });
  log.bus.notify(notices.recheckLog);
}

async function truncate(client: ClientBase): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return void (await client.query(EMPTY));
    } catch (error) {
      const busy = error instanceof DatabaseError && error.code === LOCK_NOT_AVAILABLE;
      if (!busy || attempt === MOST_LOCK_ATTEMPTS) throw error;
      await client.query('ROLLBACK');
      await sleep(Math.random() * POLL_MS);
    }
  }
}

/** Returns once Postgres has what the log has now. It projects any shard that no running service is projecting. */
export async function catchUp({ database, log, logger }: Deployment, onProgress: OnProgress): Promise<void> {
  const ends = await Promise.all(log.streams.map((stream) => stream.lastPosition()));
  const reached = async (shard: number, end: number) =>
    Math.min(end, (await database.checkpoint(shard))?.position ?? 0);
  const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
  const report = async () =>
    onProgress('Projecting the log', sum(await Promise.all(ends.map((end, shard) => reached(shard, end)))), sum(ends));

  const over = new AbortController();
  const projectShard = async (end: number, shard: number) => {
    while (!over.signal.aborted && (await reached(shard, end)) < end) {
      try {
        await database.exclusively(shard, { wait: false }, (client) =>
          new ShardRun(client, log, shard, logger).run(over.signal, end),
        );
      } catch (error) {
        if (!(error instanceof CheckpointMoved)) throw error;
      }
      await sleep(POLL_MS);
    }
  };
  const timer = setInterval(() => void report().catch(() => undefined), POLL_MS);
  try {
    await Promise.all(ends.map(projectShard));
  } finally {
    clearInterval(timer);
    over.abort();
  }
  await report();
}
