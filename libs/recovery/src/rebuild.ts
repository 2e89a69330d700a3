import { Injectable } from '@nestjs/common';
import pRetry from 'p-retry';
import { type ClientBase, DatabaseError } from 'pg';
import { Bus, notices, Shards } from '#broker';
import {
  countDivergences,
  Database,
  LOCK_NOT_AVAILABLE,
  pausingDeletions,
  Projectors,
  shardsBehind,
} from '#projections';
import { CatchUp } from './catch-up';
import type { OnProgress } from './on-progress';

const LOCK_ATTEMPTS = { retries: 200, minTimeout: 70, factor: 1, randomize: true };

@Injectable()
export class Rebuild {
  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly database: Database,
    private readonly projectors: Projectors,
    private readonly catchUp: CatchUp,
  ) {}

  /** Drops all that Postgres has of the log, and projects it again. The caller has made sure that the log has it all. */
  async run(onProgress: OnProgress): Promise<void> {
    // A deletion that is under way relies on the rows.
    await pausingDeletions(this.database, async (client) => {
      const dropsHistory =
        (await shardsBehind(this.database, this.shards)).length > 0 ||
        (await countDivergences(this.database)).beyond_mending > 0;
      await this.beginEmpty(client);
      if (dropsHistory) for (const projector of this.projectors.pluggedIn) await projector.disown?.(client);
      for (const [shard, end] of (await this.shards.ends()).entries()) {
        await client.query('INSERT INTO checkpoints VALUES ($1, 0, NULL, $2)', [shard, end]);
      }
      await client.query('COMMIT');
    });
    this.bus.notify(notices.recheckLog);
    await this.catchUp.andThen(onProgress);
  }

  /**
   * The checkpoints are truncated too, not updated: a reader's older snapshot finds a truncated table empty, and must
   * not pair that with the old checkpoint. Waiting for less than Postgres's deadlock timeout makes this side give way.
   * Audit entries and the buckets' entries stay: after a power cut, Postgres may have the only copy of some.
   */
  private beginEmpty(client: ClientBase): Promise<unknown> {
    return pRetry(
      () => client.query(`BEGIN; SET LOCAL lock_timeout = 300; TRUNCATE ${this.projectors.tables.join()}`),
      {
        ...LOCK_ATTEMPTS,
        async onFailedAttempt({ error }) {
          if (!(error instanceof DatabaseError && error.code === LOCK_NOT_AVAILABLE)) throw error;
          await client.query('ROLLBACK');
        },
      },
    );
  }
}
