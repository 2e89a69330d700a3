import { type BeforeApplicationShutdown, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { DAY_MS, Outage, SECOND_MS } from '#domain';
import { notices, setAuditTtl, type Subscription } from '#log';
import { AuditIndex, Housekeeping, locks } from '#projections';
import { type Leave, Platform, Storage, Sweeper, waitFor } from '#runtime';
import { Disposals } from './disposals';
import { Pruning } from './pruning';

/** Disposals also start at the projector's notice. This is for those that are retried, or whose notice was lost. */
const DISPOSAL_PAUSE_MS = 1000;

/** Any number of copies may run. A lock spares them from repeating each other, and goes with a copy that dies. */
@Injectable()
export class RetentionSweeps implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private sweepers: Sweeper[] = [];
  private subscription: Subscription | undefined;

  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly housekeeping: Housekeeping,
    private readonly pruning: Pruning,
    private readonly disposals: Disposals,
  ) {}

  onApplicationBootstrap(): void {
    const { bus, logger, metrics, policies } = this.platform;
    metrics.report('sessionlog_oldest_pending_erasure_seconds', async () => {
      const sinceMs = await this.housekeeping.oldestPendingErasureMs();
      return [{ value: sinceMs === null ? 0 : Math.max(0, Date.now() - sinceMs) / SECOND_MS }];
    });
    let settingsRecorded = false;
    const sweep = async (signal: AbortSignal, leave: Leave) => {
      // Nothing is pruned before this has worked: a shortened default would get no grace.
      settingsRecorded ||= await waitFor('the policy bucket', logger, signal, async () => {
        await policies.recordDeploymentDefault();
        return true;
      });
      await this.exclusively(locks.sweep, signal, (held) => this.sweep(held, leave));
    };
    const dispose = async (signal: AbortSignal, leave: Leave) => {
      // The lock is taken for each batch, so that a rebuild can get its turn.
      while (await this.disposals.anyDue()) {
        if (!(await this.exclusively(locks.disposal, signal, (held) => this.disposals.disposeDue(held, leave)))) return;
      }
    };

    const disposer = new Sweeper('disposals', this.platform, dispose, DISPOSAL_PAUSE_MS);
    this.sweepers = [new Sweeper('retention', this.platform, sweep), disposer];
    this.subscription = bus.subscribe(notices.disposalsDue, () => disposer.nudge());
  }

  hasten(): void {
    for (const sweeper of this.sweepers) sweeper.nudge();
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.subscription?.unsubscribe();
    await Promise.all(this.sweepers.map((sweeper) => sweeper.stop()));
  }

  private async sweep(signal: AbortSignal, leave: Leave): Promise<void> {
    const { bus, audit, settings } = this.platform;
    await this.pruning.sweep(signal, leave);
    await setAuditTtl(bus, settings.auditTtlDays);
    await new AuditIndex(this.storage.database, bus, audit).catchUp();
    await this.housekeeping.dropOldRecords(Date.now(), Math.floor(Date.now() - settings.auditTtlDays * DAY_MS));
  }

  /** False if another copy holds the lock. */
  private async exclusively(
    lock: number,
    signal: AbortSignal,
    work: (held: AbortSignal) => Promise<void>,
  ): Promise<boolean> {
    // A copy that is cut off from NATS must leave the lock to one that is not.
    if (!this.platform.bus.connected) throw new Outage('NATS cannot be reached.');
    const done = await this.storage.database.exclusively(lock, { wait: false, heartbeat: true }, async (_, lost) => {
      const held = new AbortController();
      const abort = () => held.abort();
      for (const source of [signal, lost]) source.addEventListener('abort', abort);
      signal.throwIfAborted();
      await work(held.signal).finally(() => signal.removeEventListener('abort', abort));
      return true;
    });
    return done ?? false;
  }
}
