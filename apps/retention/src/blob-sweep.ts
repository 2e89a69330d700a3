import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { CleanupIndex, Reindexing } from '#blobs';
import { DAY_MS, type SessionAddress } from '#domain';
import { locks } from '#projections';
import { type Leave, Sweepers } from '#runtime';
import { BlobDestruction } from './blob-destruction';
import { SweepLocks } from './sweep-locks';

/** Somebody may be waiting for the uploads of an erased principal to go. */
const MOST_PAUSE_MS = 2000;
/** Erasures wait for the same lock. */
const BATCH_MS = 500;

/** Drops the uploads that no commit speaks of: those that were never named or have broken off, and older copies. */
@Injectable()
export class BlobSweep implements OnApplicationBootstrap {
  private reindexAtMs = 0;

  constructor(
    private readonly sweepers: Sweepers,
    private readonly locks: SweepLocks,
    private readonly index: CleanupIndex,
    private readonly reindexing: Reindexing,
    private readonly destruction: BlobDestruction,
  ) {}

  onApplicationBootstrap(): void {
    this.sweepers.start('blob-index', () => this.reindex());
    this.sweepers.start(
      'blobs',
      (signal, leave) => this.sweep(signal, leave),
      () => Math.min(this.sweepers.periodMs, MOST_PAUSE_MS),
    );
  }

  /** Finds what a crash has left in the store behind the index's back. */
  private async reindex(): Promise<void> {
    if (Date.now() < this.reindexAtMs) return;
    await this.reindexing.all();
    this.reindexAtMs = Date.now() + DAY_MS;
  }

  private async sweep(signal: AbortSignal, leave: Leave): Promise<void> {
    for (let due; (due = await this.index.dueSessions(Date.now())).length > 0;) {
      const batch = due;
      const swept = await this.locks.exclusively(locks.deletion, signal, async (held) => {
        const endAtMs = performance.now() + BATCH_MS;
        for (const address of batch)
          if (!held.aborted && performance.now() < endAtMs) await this.tidy(address).catch(leave);
      });
      if (!swept) return;
      await sleep(BATCH_MS, undefined, { signal });
    }
  }

  private async tidy(address: SessionAddress): Promise<void> {
    const againAtMs = Date.now() + MOST_PAUSE_MS;
    await this.index.expire(address, Date.now(), againAtMs);
    if (await this.destruction.destroyGarbage(address)) await this.index.settle(address, againAtMs);
  }
}
