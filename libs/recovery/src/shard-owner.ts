import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { type ClientBase, DatabaseError } from 'pg';
import { Bus, Logger, Shards } from '#broker';
import { CopiedBuckets } from '#governance';
import { CheckpointMoved, Database, type LockedWork, lockOf, Projectors, SessionProjector } from '#projections';
import { DamageSearch } from './mending/damage-search';
import { MendQueue } from './mending/mend-queue';
import { Mender } from './mending/mender';

const STAND_BY_MS = 500;
const UNDEFINED_TABLE = '42P01';

/** Keeps every shard projected and mended. One copy owns each projection of each shard, and the others stand by. */
@Injectable()
export class ShardOwner {
  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly database: Database,
    private readonly buckets: CopiedBuckets,
    private readonly sessions: SessionProjector,
    private readonly projectors: Projectors,
    private readonly mender: Mender,
    private readonly search: DamageSearch,
    private readonly logger: Logger,
  ) {}

  /** Until `signal` aborts. `scrubMs` is as for `DamageSearch`. */
  async run(scrubMs: number | null, signal: AbortSignal): Promise<void> {
    const standingBy = this.shards.streams.flatMap((_, shard) => [
      this.standBy(shard, shard, signal, (client) => this.own(client, shard, scrubMs, signal)),
      ...this.projectors.pluggedIn.map((projector) =>
        this.standBy(lockOf(projector, shard), shard, signal, (client) =>
          this.projectors.follow(projector, shard, client, signal),
        ),
      ),
    ]);
    await Promise.all(standingBy);
  }

  private async standBy(lock: number, shard: number, signal: AbortSignal, work: LockedWork<void>): Promise<void> {
    let lastComplaint = '';
    while (!signal.aborted) {
      try {
        // A copy that is cut off from NATS must leave the lock to one that is not.
        if (this.bus.connected) await this.database.exclusively(lock, { wait: signal, heartbeat: true }, work);
      } catch (err) {
        if (err instanceof CheckpointMoved) continue;
        if (String(err) !== lastComplaint) this.logger.warn({ shard, err }, 'The projector failed, and will try again');
        lastComplaint = String(err);
        // The projection has been dropped. It is rebuilt like any other that is empty.
        if (err instanceof DatabaseError && err.code === UNDEFINED_TABLE)
          await this.database.migrate().catch(() => undefined);
      }
      await sleep(STAND_BY_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  private async own(client: ClientBase, shard: number, scrubMs: number | null, signal: AbortSignal): Promise<void> {
    // A new connection may be to an older Postgres.
    if (shard === 0) await this.buckets.reconcile();
    const run = await this.sessions.open(client, shard);
    const over = new AbortController();
    const queue = new MendQueue(this.mender, run, over.signal);

    const stop = () => over.abort();
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    const searching = this.search.run(queue, scrubMs);
    try {
      await run.run(over.signal, queue);
    } finally {
      signal.removeEventListener('abort', stop);
      stop();
      await Promise.race([searching, sleep(STAND_BY_MS)]);
    }
  }
}
