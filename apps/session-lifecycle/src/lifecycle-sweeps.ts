import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { housekeepingKey } from '#auth';
import { recordDueReset } from '#domain';
import { SessionWriter } from '#log';
import { Housekeeping } from '#projections';
import { type Leave, Sweepers } from '#runtime';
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

  private recordResets(signal: AbortSignal, leave: Leave): Promise<void> {
    const tenants = () => this.housekeeping.tenantsDue('reset_due_at', Date.now());
    const batchesOf = (tenantHash: string) => this.housekeeping.due('reset_due_at', Date.now(), tenantHash);
    return this.sweepers.eachDue(signal, leave, tenants, batchesOf, async (names) => {
      await this.writer.maintain(housekeepingKey(names), recordDueReset);
    });
  }
}
