import { setTimeout as sleep } from 'node:timers/promises';
import { type ClientBase, DatabaseError } from 'pg';
import { notices } from '#log';
import type { Deployment } from '../deployment';
import { LOCK_NOT_AVAILABLE } from '../locks';
import { PROJECTED_TABLES } from '../schema/entities';
import { catchUp, standingBy } from './catch-up';
import { type OnProgress, pausingDisposals } from './shards';

const POLL_MS = 200;
const MOST_LOCK_ATTEMPTS = 200;

// The checkpoints are truncated too, not updated: a reader's older snapshot finds a truncated table empty, and must
// not pair that with the old checkpoint. Waiting for less than Postgres's deadlock timeout makes this side give way.
// Audit entries and the buckets' entries stay: after a power cut, Postgres may have the only copy of some.
const EMPTY = `
  BEGIN; SET LOCAL lock_timeout = 300;
  TRUNCATE ${PROJECTED_TABLES}`;

/** Drops all that Postgres has of the log, and projects it again. The caller has made sure that the log has it all. */
export async function rebuild(deployment: Deployment, onProgress: OnProgress): Promise<void> {
  await resetProjection(deployment);
  await standingBy(deployment, () => catchUp(deployment, onProgress));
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
