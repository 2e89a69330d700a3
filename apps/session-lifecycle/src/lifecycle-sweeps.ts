import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { housekeepingKey } from '#auth';
import { recordDueReset, type SessionNames } from '#domain';
import { SessionWriter } from '#log';
import { Housekeeping } from '#projections';
import { type Leave, pacedBatch, Sweepers } from '#runtime';
import { inTurns } from '#shares';
import { UnnamedBindings } from './unnamed-bindings';

/** Nothing depends on them: readers and writers see a due reset, and ignore an unnamed binding, by themselves. */
@Injectable()
export class LifecycleSweeps implements OnApplicationBootstrap {
  constructor(
    private readonly sweepers: Sweepers,
    private readonly writer: SessionWriter,
    private readonly housekeeping: Housekeeping,
    private readonly bindings: UnnamedBindings,
  ) {}

  onApplicationBootstrap(): void {
    this.sweepers.start('resets', (signal, leave) => this.recordResets(signal, leave));
    this.sweepers.start('bindings', (signal, leave) => this.bindings.sweep(signal, leave));
  }

  private async recordResets(signal: AbortSignal, leave: Leave): Promise<void> {
    const record = async (names: SessionNames) => {
      await this.writer.maintain(housekeepingKey(names), recordDueReset);
    };
    const { housekeeping } = this;
    const arrivals = this.sweepers.arrivals(signal, async () =>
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
