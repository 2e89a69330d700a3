import { Injectable } from '@nestjs/common';
import { housekeepingKey } from '#auth';
import { cutoffMs, DAY_MS, forgetIfDue, prune, type SessionNames } from '#domain';
import { Housekeeping, oldestColumn, type SweepRow } from '#projections';
import { type Leave, pacedBatch, Platform, Storage } from '#runtime';

type Tenant = { readonly tenantHash: string; readonly atMs: number };
type Tally = Pick<SweepRow, 'sessions_pruned' | 'events_pruned' | 'sessions_forgotten'>;

const nothingDone = (): Tally => ({ sessions_pruned: 0, events_pruned: 0, sessions_forgotten: 0 });

/**
 * Records prunes and forgettings, and destroys nothing. After a crash in between, `Disposals` finishes the job.
 * In the other order, readers would find a gap that nothing explains.
 */
@Injectable()
export class Pruning {
  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly housekeeping: Housekeeping,
  ) {}

  async sweep(signal: AbortSignal, leave: Leave): Promise<void> {
    const started_at = Date.now();
    const tallies = new Map<string, Tally>();
    const steps = [
      ['oldest_event_at', this.pruneTenant.bind(this)],
      ['ledger_since', this.forgetInTenant.bind(this)],
    ] as const;

    for (const [column, step] of steps) {
      for (const tenant of await this.housekeeping.tenantsBy(column)) {
        const tally = tallies.get(tenant.tenantHash) ?? nothingDone();
        // A tenant whose policy cannot be read loses nothing, and holds up no other.
        await step(tenant, tally, signal, leave).catch((error: unknown) => signal.aborted || leave(error));
        signal.throwIfAborted();
        if (Object.values(tally).some(Boolean)) tallies.set(tenant.tenantHash, tally);
      }
    }
    const finished_at = Date.now();
    const rows = [...tallies, ['', nothingDone()] as const];
    await this.housekeeping.recordSweep(
      rows.map(([tenant_hash, tally]) => ({ tenant_hash, started_at, finished_at, ...tally })),
    );
  }

  private async pruneTenant(tenant: Tenant, tally: Tally, signal: AbortSignal, leave: Leave): Promise<void> {
    const { policies } = this.platform;
    const { retention } = await policies.of(tenant);
    if (tenant.atMs >= (cutoffMs(retention, Date.now()) ?? 0)) return;

    const first = (await policies.forSweep(tenant, Date.now())).window;
    for await (const due of this.housekeeping.due(
      oldestColumn[first.unit],
      cutoffMs(first, Date.now()) ?? 0,
      tenant.tenantHash,
    )) {
      const pruneSession = async (names: SessionNames) => {
        // Even one batch can be long, and the window may have been lengthened since it began.
        const { window } = await policies.forSweep(tenant, Date.now());
        const key = housekeepingKey(names);
        const boundary = await this.storage.histories.read(key, (history) => history?.pruneBoundary(window));
        const pruned =
          boundary && (await this.storage.writer.tidy(key, (session, nowMs) => prune(session, { nowMs, boundary })));
        if (!pruned) return;
        tally.sessions_pruned += 1;
        tally.events_pruned += pruned.after.profile.removed.throughSeq - pruned.before.profile.removed.throughSeq;
      };
      await pacedBatch(due, signal, pruneSession, leave);
    }
  }

  private async forgetInTenant(tenant: Tenant, tally: Tally, signal: AbortSignal, leave: Leave): Promise<void> {
    const { policies } = this.platform;
    const beforeMs = Math.floor(Date.now() - (await policies.of(tenant)).retention.ledger_ttl_days * DAY_MS);
    if (tenant.atMs >= beforeMs) return;

    for await (const due of this.housekeeping.due('ledger_since', beforeMs, tenant.tenantHash)) {
      const forgetSession = async (names: SessionNames) => {
        const { ledgerTtlDays } = await policies.forSweep(tenant, Date.now());
        const forgotten = await this.storage.writer.tidy(housekeepingKey(names), (session, nowMs) =>
          forgetIfDue(session, { nowMs, ledgerTtlDays }),
        );
        if (forgotten) tally.sessions_forgotten += 1;
      };
      await pacedBatch(due, signal, forgetSession, leave);
    }
  }
}
