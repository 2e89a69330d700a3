import { Injectable } from '@nestjs/common';
import { housekeepingKey } from '#auth';
import {
  cutoffMs,
  DAY_MS,
  forgetIfDue,
  prune,
  pruneIfAllExpired,
  type RetentionWindow,
  type SessionNames,
} from '#domain';
import { Policies } from '#governance';
import { SessionWriter } from '#log';
import { type DueSession, Histories, Housekeeping, oldestColumn, type SweepRow } from '#projections';
import { type Leave, pacedBatch, Sweepers } from '#runtime';
import { coalesced, inTurns } from '#shares';

type Tenant = { readonly tenantHash: string; readonly atMs: number };
type Tally = Pick<SweepRow, 'sessions_pruned' | 'events_pruned' | 'sessions_forgotten'>;

/** Those that go together share a reading of the policy. More would hold up the appends of this process for longer. */
const AT_ONCE = 20;

const nothingDone = (): Tally => ({ sessions_pruned: 0, events_pruned: 0, sessions_forgotten: 0 });

/**
 * Records prunes and forgettings, and destroys nothing. After a crash in between, `Deletions` finishes the job.
 * In the other order, readers would find a gap that nothing explains.
 */
@Injectable()
export class Pruning {
  constructor(
    private readonly policies: Policies,
    private readonly histories: Histories,
    private readonly writer: SessionWriter,
    private readonly housekeeping: Housekeeping,
    private readonly sweepers: Sweepers,
  ) {}

  /**
   * Sweeps every tenant if `all`, and those that are `wanted` in any case. A sweep of all that outlasts its period takes
   * in the tenants that have become due meanwhile.
   */
  async sweep(all: boolean, wanted: Set<string>, signal: AbortSignal, leave: Leave): Promise<void> {
    const started_at = Date.now();
    const earliest = { events: new Map<string, number>(), ledgers: new Map<string, number>() };
    const arrivals = this.sweepers.arrivals(signal, async () => {
      earliest.events = await this.housekeeping.tenantsBy('oldest_event_at');
      earliest.ledgers = await this.housekeeping.tenantsBy('ledger_since');
      return [...earliest.events.keys(), ...earliest.ledgers.keys()];
    });
    const asked = new Set<string>();

    await inTurns(
      async () => {
        const newlyAsked = [...wanted];
        wanted.clear();
        for (const tenantHash of newlyAsked) asked.add(tenantHash);
        return all ? [...(await arrivals()), ...newlyAsked] : newlyAsked;
      },
      (tenantHash) => {
        const isAsked = asked.delete(tenantHash);
        const since = (times: Map<string, number>) => ({
          tenantHash,
          atMs: isAsked ? 0 : (times.get(tenantHash) ?? Infinity),
        });
        return this.sweepTenant(since(earliest.events), since(earliest.ledgers), isAsked, signal, leave);
      },
    );
    if (all)
      await this.housekeeping.recordSweep({ tenant_hash: '', started_at, finished_at: Date.now(), ...nothingDone() });
  }

  private async *sweepTenant(events: Tenant, ledgers: Tenant, asked: boolean, signal: AbortSignal, leave: Leave) {
    const [started_at, tally] = [Date.now(), nothingDone()];
    try {
      yield* this.pruneTenant(events, tally, signal, leave);
      yield* this.forgetInTenant(ledgers, tally, signal, leave);
    } catch (error) {
      signal.throwIfAborted();
      // A tenant whose policy cannot be read loses nothing, and holds up no other.
      leave(error);
    }
    if (!asked && !Object.values(tally).some(Boolean)) return;
    await this.housekeeping.recordSweep({
      tenant_hash: events.tenantHash,
      started_at,
      finished_at: Date.now(),
      ...tally,
    });
  }

  private async *pruneTenant(tenant: Tenant, tally: Tally, signal: AbortSignal, leave: Leave) {
    const { retention } = await this.policies.of(tenant);
    if (tenant.atMs >= (cutoffMs(retention, Date.now()) ?? 0)) return;

    const current = this.currentPolicy(tenant);
    const first = (await current()).window;
    const beforeMs = cutoffMs(first, Date.now()) ?? 0;
    for await (const due of this.housekeeping.due(oldestColumn[first.unit], beforeMs, tenant.tenantHash)) {
      const pruneSession = async (session: DueSession) => {
        const pruned = await this.prune(session, (await current()).window);
        if (!pruned) return;
        tally.sessions_pruned += 1;
        tally.events_pruned += pruned.after.attributes.removed.throughSeq - pruned.before.attributes.removed.throughSeq;
      };
      await pacedBatch(due, signal, pruneSession, leave, AT_ONCE);
      yield;
    }
  }

  private async prune(due: DueSession, window: RetentionWindow) {
    const key = housekeepingKey(due);
    // The row says only whether this is worth a try. It saves reading the history.
    if ((due.active_at ?? Infinity) < (cutoffMs(window, Date.now()) ?? 0)) {
      const pruned = await this.writer.maintain(key, (session, nowMs) => pruneIfAllExpired(session, { nowMs, window }));
      if (pruned) return pruned;
    }
    const boundary = await this.histories.read(key, (history) => history?.pruneBoundary(window));
    return boundary && this.writer.maintain(key, (session, nowMs) => prune(session, { nowMs, boundary }));
  }

  private async *forgetInTenant(tenant: Tenant, tally: Tally, signal: AbortSignal, leave: Leave) {
    const beforeMs = Math.floor(Date.now() - (await this.policies.of(tenant)).retention.ledger_ttl_days * DAY_MS);
    if (tenant.atMs >= beforeMs) return;

    const current = this.currentPolicy(tenant);
    for await (const due of this.housekeeping.due('ledger_since', beforeMs, tenant.tenantHash)) {
      const forgetSession = async (names: SessionNames) => {
        const { ledgerTtlDays } = await current();
        const forgotten = await this.writer.maintain(housekeepingKey(names), (session, nowMs) =>
          forgetIfDue(session, { nowMs, ledgerTtlDays }),
        );
        if (forgotten) tally.sessions_forgotten += 1;
      };
      await pacedBatch(due, signal, forgetSession, leave, AT_ONCE);
      yield;
    }
  }

  /** For each session anew: even one batch can be long, and the window may have been lengthened since it began. */
  private currentPolicy(tenant: Tenant) {
    return coalesced(() => this.policies.forSweep(tenant, Date.now()));
  }
}
