import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { housekeepingKey } from '#auth';
import { type Change, recordDueReset, recordLeaseExpiry, type Session } from '#domain';
import { SessionWriter } from '#log';
import { type DueColumn, Housekeeping } from '#projections';
import { type Leave, Sweepers } from '#runtime';
import { UnnamedBindings } from './unnamed-bindings';

/** Only the feed waits for them: readers and writers see what time has done, and ignore an unnamed binding, by themselves. */
@Injectable()
export class LifecycleSweeps implements OnApplicationBootstrap {
  constructor(
    private readonly sweepers: Sweepers,
    private readonly writer: SessionWriter,
    private readonly housekeeping: Housekeeping,
    private readonly bindings: UnnamedBindings,
  ) {}

  onApplicationBootstrap(): void {
    this.sweepers.start('resets', (signal, leave) => this.record('reset_due_at', recordDueReset, signal, leave));
    this.sweepers.start('leases', (signal, leave) => this.record('lease_due_at', recordLeaseExpiry, signal, leave));
    this.sweepers.start('bindings', (signal, leave) => this.bindings.sweep(signal, leave));
  }

  private record(
    column: DueColumn,
    rule: (session: Session, nowMs: number) => Change,
    signal: AbortSignal,
    leave: Leave,
  ): Promise<void> {
    const tenants = () => this.housekeeping.tenantsDue(column, Date.now());
    const batchesOf = (tenantHash: string) => this.housekeeping.due(column, Date.now(), tenantHash);
    return this.sweepers.eachDue(signal, leave, tenants, batchesOf, async (names) => {
      await this.writer.maintain(housekeepingKey(names), rule);
    });
  }
}
