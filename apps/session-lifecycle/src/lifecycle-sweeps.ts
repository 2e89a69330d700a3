import { type BeforeApplicationShutdown, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { housekeepingKey } from '#auth';
import { recordDueReset, type SessionNames } from '#domain';
import { Housekeeping } from '#projections';
import { type Leave, pacedBatch, Platform, Storage, sweepArrivals, Sweeper } from '#runtime';
import { inTurns } from '#shares';
import { UnnamedBindings } from './unnamed-bindings';

/** Both only tidy up: readers and writers see a due reset, and ignore an unnamed binding, without them. */
@Injectable()
export class LifecycleSweeps implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private sweepers: Sweeper[] = [];

  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly bindings: UnnamedBindings,
  ) {}

  onApplicationBootstrap(): void {
    this.sweepers = [
      new Sweeper('resets', this.platform, (signal, leave) => this.recordResets(signal, leave)),
      new Sweeper('bindings', this.platform, (signal, leave) => this.bindings.sweep(signal, leave)),
    ];
  }

  async beforeApplicationShutdown(): Promise<void> {
    await Promise.all(this.sweepers.map((sweeper) => sweeper.stop()));
  }

  private async recordResets(signal: AbortSignal, leave: Leave): Promise<void> {
    const record = async (names: SessionNames) => {
      await this.storage.writer.tidy(housekeepingKey(names), recordDueReset);
    };
    const housekeeping = new Housekeeping(this.storage.database);
    const arrivals = sweepArrivals(this.platform, signal, async () =>
      [...(await housekeeping.tenantsBy('reset_due_at'))].flatMap(([tenantHash, atMs]) =>
        atMs < Date.now() ? tenantHash : [],
      ),
    );
    await inTurns(arrivals, async function* (tenantHash) {
      for await (const due of housekeeping.due('reset_due_at', Date.now(), tenantHash)) {
        await pacedBatch(due, signal, record, leave).catch((error: unknown) => signal.aborted || leave(error));
        yield;
      }
    });
  }
}
