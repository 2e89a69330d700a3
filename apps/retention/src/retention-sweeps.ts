import { type BeforeApplicationShutdown, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { DAY_MS } from '#domain';
import { notices, setAuditTtl, type Subscription } from '#log';
import { AuditIndex, Housekeeping, locks } from '#projections';
import { Platform, Storage, Sweeper, waitFor } from '#runtime';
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
    const { bus, logger, policies, settings } = this.platform;
    let settingsRecorded = false;
    const sweep = async (signal: AbortSignal) => {
      // Nothing is pruned before this has worked: a shortened default would get no grace.
      settingsRecorded ||= await waitFor('the policy bucket', logger, signal, async () => {
        await policies.recordDeploymentDefault();
        await setAuditTtl(bus, settings.auditTtlDays);
        return true;
      });
      await this.exclusively(locks.sweep, signal, (held) => this.sweep(held));
    };
    const dispose = async (signal: AbortSignal) => {
      // The lock is taken for each batch, so that a rebuild can get its turn.
      while (await this.disposals.anyDue()) {
        if (!(await this.exclusively(locks.disposal, signal, (held) => this.disposals.disposeDue(held)))) return;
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

  private async sweep(signal: AbortSignal): Promise<void> {
    const { bus, audit, settings } = this.platform;
    await this.pruning.sweep(signal);
    await new AuditIndex(this.storage.database, bus, audit).catchUp();
    await this.housekeeping.dropOldRecords(Date.now(), Math.floor(Date.now() - settings.auditTtlDays * DAY_MS));
  }

  /** False if another copy holds the lock. */
  private async exclusively(
    lock: number,
    signal: AbortSignal,
    work: (held: AbortSignal) => Promise<void>,
  ): Promise<boolean> {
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
