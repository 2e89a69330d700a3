import { Injectable } from '@nestjs/common';
import { type EntityManager, In, LessThan, Not } from 'typeorm';
import { MOST_STATS_HOURS } from '#contracts';
import { HOUR_MS, type Replacement, type SessionNames } from '#domain';
import { decodeAttributes } from '#log';
import { Database } from './database';
import { Projectors } from './projector/projectors';
import { ActivityRow, AuditRow, CommitRow, DeletionRow, SessionRow, SweepRow } from './schema/entities';

/** Each has an index that holds only the sessions for which it is set. */
export type DueColumn =
  'oldest_event_at' | 'oldest_generation_at' | 'ledger_since' | 'reset_due_at' | 'lease_due_at' | 'unfinished_due_at';

const DUE_BATCH = 100;

// Hops from each tenant's first index entry to the next tenant's, and so reads one entry for each.
const earliestOfEachTenant = (table: string, column: string) => `
  WITH RECURSIVE earliest AS (
    (SELECT tenant_hash, ${column} AS at FROM ${table} WHERE ${column} IS NOT NULL ORDER BY 1, 2 LIMIT 1)
    UNION ALL
    SELECT next.* FROM earliest, LATERAL (
      SELECT tenant_hash, ${column} FROM ${table}
      WHERE ${column} IS NOT NULL AND tenant_hash > earliest.tenant_hash ORDER BY 1, 2 LIMIT 1
    ) next
  )`;

const dueDeletions = (projectors: Projectors) => `
  ${earliestOfEachTenant('disposals', 'due_at')}
  SELECT due.* FROM earliest, LATERAL (
    SELECT * FROM disposals d WHERE d.tenant_hash = earliest.tenant_hash AND d.due_at <= $1
      AND EXISTS (SELECT FROM checkpoints c WHERE c.shard = d.shard AND c.position >= c.rebuild_until)
      AND d.position <= ${projectors.passedSql('d.shard')}
      AND NOT EXISTS (SELECT FROM divergences v WHERE v.session_hash = d.session_hash)
    ORDER BY d.due_at, d.position LIMIT ${DUE_BATCH}
  ) due
  WHERE earliest.at <= $1
  ORDER BY row_number() OVER (PARTITION BY due.tenant_hash ORDER BY due.due_at, due.position), due.due_at, due.position
  LIMIT ${DUE_BATCH}`;

/** What sweeps ask of the projection: only where to look. The log decides what is done. */
@Injectable()
export class Housekeeping {
  private readonly manager: EntityManager;

  constructor(
    database: Database,
    private readonly projectors: Projectors,
  ) {
    this.manager = database.dataSource.manager;
  }

  /** Each tenant's earliest time in that column. */
  async tenantsBy(column: DueColumn): Promise<Map<string, number>> {
    const select = `${earliestOfEachTenant('sessions', column)} SELECT * FROM earliest`;
    const rows = await this.manager.query<{ tenant_hash: string; at: number }[]>(select);
    return new Map(rows.map(({ tenant_hash, at }) => [tenant_hash, at]));
  }

  async tenantsDue(column: DueColumn, beforeMs: number): Promise<string[]> {
    return [...(await this.tenantsBy(column))].flatMap(([tenantHash, atMs]) => (atMs < beforeMs ? tenantHash : []));
  }

  /** In batches, earliest first. A session that stays due is not given twice. */
  async *due(column: DueColumn, beforeMs: number, tenantHash: string): AsyncGenerator<SessionNames[]> {
    for (let after = { at: -1, hash: '' }; ;) {
      const rows = await this.manager
        .createQueryBuilder(SessionRow, 's')
        .where(`s.${column} < :beforeMs AND s.${column} >= :at`, { beforeMs, at: after.at })
        .andWhere(`(s.${column}, s.session_hash) > (:at, :hash)`, after)
        .andWhere({ tenant_hash: tenantHash })
        .orderBy({ [`s.${column}`]: 'ASC', 's.session_hash': 'ASC' })
        .limit(DUE_BATCH)
        .getMany();
      const last = rows.at(-1);
      if (!last) return;
      yield rows.flatMap(({ profile }) => decodeAttributes(profile) ?? []);
      if (rows.length < DUE_BATCH) return;
      after = { at: last[column] ?? 0, hash: last.session_hash };
    }
  }

  /**
   * Each tenant's first, then each one's second, and so on. None of a shard that is being rebuilt, of a
   * session that is set aside, or whose record a projector has yet to get to.
   */
  dueDeletions(nowMs: number): Promise<DeletionRow[]> {
    return this.manager.query(dueDeletions(this.projectors), [nowMs]);
  }

  /** Whether bytes of the session are still to be overwritten, by a record from before this position. */
  hasPendingErasure(sessionHash: string, beforePosition = Number.MAX_SAFE_INTEGER): Promise<boolean> {
    const pending = { done: false, kind: Not('pruned' as const), position: LessThan(beforePosition) };
    return this.manager.existsBy(DeletionRow, { session_hash: sessionHash, ...pending });
  }

  async positionOf(sessionHash: string, { lastSeq, commit }: Replacement): Promise<number | undefined> {
    const select = 'SELECT position FROM commits WHERE session_hash = $1 AND last_seq = $2 AND commit = $3';
    return (await this.manager.query<{ position: number }[]>(select, [sessionHash, lastSeq, commit]))[0]?.position;
  }

  /** When the oldest erasure or redaction was recorded whose bytes are still there. Null if there is none. */
  oldestPendingErasureMs(): Promise<number | null> {
    return this.manager.minimum(DeletionRow, 'at', { done: false, kind: In(['erased', 'forgotten', 'redacted']) });
  }

  async reschedule(
    { session_hash, position }: DeletionRow,
    change: Pick<DeletionRow, 'due_at' | 'done'>,
  ): Promise<void> {
    await this.manager.update(DeletionRow, { session_hash, position }, change);
  }

  async discard({ session_hash, position }: DeletionRow): Promise<void> {
    await this.manager.delete(DeletionRow, { session_hash, position });
  }

  async firstProjectedCommit(sessionHash: string): Promise<Pick<CommitRow, 'commit' | 'position'> | null> {
    return this.manager.findOne(CommitRow, {
      select: { session_hash: true, last_seq: true, commit: true, position: true },
      where: { session_hash: sessionHash },
      order: { last_seq: 'ASC', commit: 'ASC' },
    });
  }

  async recordSweep(row: SweepRow): Promise<void> {
    await this.manager.upsert(SweepRow, row, ['tenant_hash']);
  }

  async dropOldRecords(nowMs: number, auditBeforeMs: number): Promise<void> {
    await this.manager.delete(ActivityRow, { minute: LessThan(nowMs - (MOST_STATS_HOURS + 24) * HOUR_MS) });
    await this.manager.delete(AuditRow, { at: LessThan(auditBeforeMs) });
  }
}
