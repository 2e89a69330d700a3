import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Bus, Logger, notices, setAuditTtl } from '#broker';
import { DAY_MS, type TenantKey } from '#domain';
import { GovernanceSettings, Policies } from '#governance';
import { AuditIndex, Housekeeping, locks } from '#projections';
import { type Leave, Sweepers, waitFor } from '#runtime';
import { Pruning } from './pruning';
import { SweepLocks } from './sweep-locks';

/** Has every tenant pruned once in each period, and one at its admin's request. Old audit entries go with that. */
@Injectable()
export class PruneSweep implements OnApplicationBootstrap {
  /** The tenants whose admins have asked for a sweep. */
  private readonly wanted = new Set<string>();
  private allDueAtMs = 0;
  private defaultRecorded = false;

  constructor(
    private readonly pruning: Pruning,
    private readonly policies: Policies,
    private readonly auditIndex: AuditIndex,
    private readonly housekeeping: Housekeeping,
    private readonly sweepers: Sweepers,
    private readonly locks: SweepLocks,
    private readonly bus: Bus,
    private readonly settings: GovernanceSettings,
    private readonly logger: Logger,
  ) {}

  onApplicationBootstrap(): void {
    const untilAllAreDue = () => Math.max(0, this.allDueAtMs - performance.now()) + 1;
    const sweeper = this.sweepers.start('retention', (signal, leave) => this.round(signal, leave), untilAllAreDue);
    this.bus.subscribe(notices.sweepWanted, (tenantHash) => {
      this.wanted.add(tenantHash.toString());
      sweeper.runNow();
    });
  }

  /** Has this tenant alone swept now, by whichever copy can. */
  request({ tenantHash }: TenantKey): void {
    this.bus.notify(notices.sweepWanted, tenantHash);
  }

  private async round(signal: AbortSignal, leave: Leave): Promise<void> {
    // Nothing is pruned before this has worked: a shortened default would get no grace.
    if (!this.defaultRecorded)
      await waitFor('the policy bucket', this.logger, signal, () => this.policies.recordDeploymentDefault());
    this.defaultRecorded = true;
    const all = performance.now() >= this.allDueAtMs;
    try {
      // The copy that holds the lock has heard of the same tenants.
      if (!(await this.locks.exclusively(locks.sweep, signal, (held) => this.sweep(all, held, leave))))
        this.wanted.clear();
    } finally {
      if (all) this.allDueAtMs = performance.now() + this.sweepers.periodMs;
    }
  }

  private async sweep(all: boolean, signal: AbortSignal, leave: Leave): Promise<void> {
    await this.pruning.sweep(all, this.wanted, signal, leave);
    if (!all) return;
    const { auditTtlDays } = this.settings;
    await setAuditTtl(this.bus, auditTtlDays);
    await this.auditIndex.catchUp();
    await this.housekeeping.dropOldRecords(Date.now(), Math.floor(Date.now() - auditTtlDays * DAY_MS));
  }
}
