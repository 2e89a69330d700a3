import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Bus, notices } from '#broker';
import { SECOND_MS } from '#domain';
import { Housekeeping, locks } from '#projections';
import { type Leave, Metrics, Sweepers } from '#runtime';
import { Deletions } from './deletions';
import { SweepLocks } from './sweep-locks';

/** Deletions also start at the projector's notice. This is for those that are retried, or whose notice was lost. */
const PAUSE_MS = 1000;
/** The lock is given up this often, so that a rebuild can get its turn. To take it again costs a new connection. */
const LOCKED_MS = 1000;

@Injectable()
export class DeletionSweep implements OnApplicationBootstrap {
  constructor(
    private readonly deletions: Deletions,
    private readonly housekeeping: Housekeeping,
    private readonly sweepers: Sweepers,
    private readonly locks: SweepLocks,
    private readonly bus: Bus,
    private readonly metrics: Metrics,
  ) {}

  onApplicationBootstrap(): void {
    this.metrics.report('sessionlog_oldest_pending_erasure_seconds', async () => {
      const sinceMs = await this.housekeeping.oldestPendingErasureMs();
      return [{ value: sinceMs === null ? 0 : Math.max(0, Date.now() - sinceMs) / SECOND_MS }];
    });
    // The name is a metric's label.
    const sweeper = this.sweepers.start(
      'disposals',
      (signal, leave) => this.sweep(signal, leave),
      () => PAUSE_MS,
    );
    this.bus.subscribe(notices.deletionsDue, () => sweeper.runNow());
  }

  private async sweep(signal: AbortSignal, leave: Leave): Promise<void> {
    const deleteForAWhile = async (held: AbortSignal) => {
      const endAtMs = performance.now() + LOCKED_MS;
      while (await this.deletions.deleteDue(held, leave)) if (performance.now() > endAtMs) return;
    };
    while (await this.deletions.anyDue()) {
      if (!(await this.locks.exclusively(locks.deletion, signal, deleteForAWhile))) return;
    }
  }
}
