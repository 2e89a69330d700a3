import { type BeforeApplicationShutdown, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { DAY_MS, Outage, SECOND_MS, type TenantKey } from '#domain';
import { notices, setAuditTtl, type Subscription } from '#log';
import { Housekeeping, locks } from '#projections';
import { type Leave, Platform, Storage, Sweeper, waitFor } from '#runtime';
import { Disposals } from './disposals';
import { Pruning } from './pruning';

/** Disposals also start at the projector's notice. This is for those that are retried, or whose notice was lost. */
const DISPOSAL_PAUSE_MS = 1000;

/** Any number of copies may run. A lock spares them from repeating each other, and goes with a copy that dies. */
@Injectable()
export class RetentionSweeps implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private sweepers: Sweeper[] = [];
  private subscriptions: Subscription[] = [];
  /** The tenants whose admins have asked for a sweep. */
  private readonly wanted = new Set<string>();
  private allDueAtMs = 0;

  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly housekeeping: Housekeeping,
    private readonly pruning: Pruning,
    private readonly disposals: Disposals,
  ) {}

  onApplicationBootstrap(): void {
    const { bus, logger, metrics, policies, settings } = this.platform;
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
      const all = performance.now() >= this.allDueAtMs;
      try {
        // The copy that holds the lock has heard of the same tenants.
        if (!(await this.exclusively(locks.sweep, signal, (held) => this.sweep(all, held, leave)))) this.wanted.clear();
      } finally {
        if (all) this.allDueAtMs = performance.now() + settings.sweepSeconds * SECOND_MS;
      }
    };
    const dispose = async (signal: AbortSignal, leave: Leave) => {
      // The lock is taken for each batch, so that a rebuild can get its turn.
      while (await this.disposals.anyDue()) {
        if (!(await this.exclusively(locks.disposal, signal, (held) => this.disposals.disposeDue(held, leave)))) return;
      }
    };

    const untilAllAreDue = () => Math.max(0, this.allDueAtMs - performance.now()) + 1;
    const pruner = new Sweeper('retention', this.platform, sweep, untilAllAreDue);
    const disposer = new Sweeper('disposals', this.platform, dispose, () => DISPOSAL_PAUSE_MS);
    this.sweepers = [pruner, disposer];
    this.subscriptions = [
      bus.subscribe(notices.disposalsDue, () => disposer.nudge()),
      bus.subscribe(notices.sweepWanted, (tenantHash) => {
        this.wanted.add(tenantHash.toString());
        pruner.nudge();
      }),
    ];
  }

  /** Has this tenant alone swept now, by whichever copy can. */
  request({ tenantHash }: TenantKey): void {
    this.platform.bus.notify(notices.sweepWanted, tenantHash);
  }

  async beforeApplicationShutdown(): Promise<void> {
    for (const subscription of this.subscriptions) subscription.unsubscribe();
    await Promise.all(this.sweepers.map((sweeper) => sweeper.stop()));
  }

  private async sweep(all: boolean, signal: AbortSignal, leave: Leave): Promise<void> {
    const { bus, settings } = this.platform;
    await this.pruning.sweep(all, this.wanted, signal, leave);
    if (!all) return;
    await setAuditTtl(bus, settings.auditTtlDays);
    await this.storage.auditIndex.catchUp();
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
