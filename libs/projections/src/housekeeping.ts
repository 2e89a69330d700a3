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

export type DueSession = SessionNames & Pick<SessionRow, 'active_at'>;

export type FirstCommit = Pick<CommitRow, 'commit' | 'position'>;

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
  ${earliestOfEachTenant('disposals', 'due_at')}, passed AS MATERIALIZED (
    SELECT shard, ${projectors.passedSql('c.shard')} AS position FROM checkpoints c WHERE c.position >= c.rebuild_until
  )
  SELECT due.* FROM earliest, LATERAL (
    SELECT * FROM disposals d WHERE d.tenant_hash = earliest.tenant_hash AND d.due_at <= $1
      AND d.position <= (SELECT position FROM passed WHERE shard = d.shard)
      AND NOT EXISTS (SELECT FROM divergences v WHERE v.session_hash = d.session_hash)
    ORDER BY d.due_at, d.position LIMIT ${DUE_BATCH}
  ) due
  WHERE earliest.at <= $1
  ORDER BY row_number() OVER (PARTITION BY due.tenant_hash ORDER BY due.due_at, due.position), due.due_at, due.position
  LIMIT ${DUE_BATCH}`;

const ONLY_TO_PURGE = `
  SELECT given.session_hash, first.* FROM unnest($1::text[]) AS given(session_hash), LATERAL (
    SELECT commit, position FROM commits c WHERE c.session_hash = given.session_hash
      AND NOT EXISTS (SELECT FROM disposals d WHERE d.session_hash = given.session_hash AND NOT done AND kind <> 'pruned')
      AND NOT EXISTS (SELECT FROM blobs b WHERE b.session_hash = given.session_hash)
    ORDER BY last_seq, commit LIMIT 1
  ) first`;

const THESE_DELETIONS = `
  session_hash = ANY($1) AND (session_hash, position) IN (SELECT * FROM unnest($1::text[], $2::bigint[]))`;

const keysOf = (rows: readonly DeletionRow[]) => [rows.map((row) => row.session_hash), rows.map((row) => row.position)];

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
  async *due(column: DueColumn, beforeMs: number, tenantHash: string): AsyncGenerator<DueSession[]> {
    for (let after = { at: -1, hash: '' }; ;) {
      const rows = await this.manager
        .createQueryBuilder(SessionRow, 's')
        .select(['s.session_hash', 's.profile', 's.active_at', `s.${column}`])
        .where(`s.${column} < :beforeMs AND s.${column} >= :at`, { beforeMs, at: after.at })
        .andWhere(`(s.${column}, s.session_hash) > (:at, :hash)`, after)
        .andWhere({ tenant_hash: tenantHash })
        .orderBy({ [`s.${column}`]: 'ASC', 's.session_hash': 'ASC' })
        .limit(DUE_BATCH)
        .getMany();
      const last = rows.at(-1);
      if (!last) return;
      yield rows.flatMap(({ profile, active_at }) => {
        const names = decodeAttributes(profile);
        return names ? { tenant: names.tenant, principal: names.principal, ref: names.ref, active_at } : [];
      });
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
    rows: readonly DeletionRow[],
    { due_at, done }: Pick<DeletionRow, 'due_at' | 'done'>,
  ): Promise<void> {
    const update = `UPDATE disposals SET due_at = $3, done = $4 WHERE ${THESE_DELETIONS}`;
    if (rows.length > 0) await this.manager.query(update, [...keysOf(rows), due_at, done]);
  }

  async discard(rows: readonly DeletionRow[]): Promise<void> {
    if (rows.length > 0) await this.manager.query(`DELETE FROM disposals WHERE ${THESE_DELETIONS}`, keysOf(rows));
  }

  /** The first projected commit of each of these sessions that has no blobs, and no bytes that are to be overwritten. */
  async onlyToPurge(sessionHashes: readonly string[]): Promise<Map<string, FirstCommit>> {
    const rows = await this.manager.query<(FirstCommit & { session_hash: string })[]>(ONLY_TO_PURGE, [sessionHashes]);
    return new Map(rows.map((row) => [row.session_hash, row]));
  }

  async firstProjectedCommit(sessionHash: string): Promise<FirstCommit | null> {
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
