import { Injectable } from '@nestjs/common';
import type { ClientBase } from 'pg';
import { DAY_MS, HOUR_MS, type SessionAddress } from '#domain';
import { GovernanceSettings } from '#governance';
import { type Commit, Log, RemovalWatermarks } from '#log';
import { Database } from '../database';
import { inGroups } from '../projector/in-groups';
import type { LoggedCommit, Projector, Queries } from '../projector/projector';
import { Projectors } from '../projector/projectors';
import { applyRemovals, REMOVALS } from '../projector/removals';
import { insertRows } from '../projector/store-batch';
import type { FeedChangeRow } from '../schema/feed-entities';
import { entriesOf, type FeedEntry, rankOf, STEPS } from './feed-rows';
import { recordForgettings } from './forgettings';

/** The copies' clocks may differ. */
const EXPIRY_MARGIN_MS = HOUR_MS;

const GIVEN = 'json_populate_recordset(NULL::feed_changes, $1) given';
const EARLIER = 'FROM feed_changes f WHERE f.session_hash = given.session_hash AND f.commit < given.commit';

// If the run's beginning has been removed, the earliest event that is left stands in for it.
const INSERT_RUN_ENDS = `
  INSERT INTO feed_changes (tenant_hash, shard, position, rank, step, session_hash, commit, at, kind, session, nonce, details, last_seq, first_seq)
  SELECT tenant_hash, shard, position, rank, step, session_hash, commit, at, kind, session, nonce, details, last_seq, coalesce(
    (SELECT f.first_seq ${EARLIER} AND f.session = given.session AND f.kind = 'run_began'
      AND f.details->>'epoch' = given.details->>'epoch' ORDER BY f.commit DESC LIMIT 1),
    (SELECT f.first_seq ${EARLIER} AND f.kind = 'event' ORDER BY f.commit LIMIT 1))
  FROM ${GIVEN} ON CONFLICT DO NOTHING`;

// Where the pruned events have rows, so has all else that the pruned commits said.
const INSERT_UNLESS_TOLD = `
  INSERT INTO feed_changes SELECT * FROM ${GIVEN} WHERE NOT EXISTS (
    SELECT ${EARLIER} AND (f.kind = 'event' AND f.first_seq <= given.last_seq
      OR f.session = given.session AND (f.kind = 'updated' OR f.details->>'reason' = 'erased')))
  ON CONFLICT DO NOTHING`;

// A prune spares the change that says what the title and the labels are now. Earlier removals stay for the feed's TTL.
const DROP = `
  DELETE FROM feed_changes f USING ${REMOVALS}
  WHERE f.session_hash = r.session_hash AND f.commit < r.first_commit AND f.position < r.position
    AND CASE
      WHEN r.kind = 'forgotten' THEN true
      WHEN f.kind IN ('removed', 'redacted') THEN f.at < r.at - $2
      WHEN f.kind = 'updated' AND r.kind = 'pruned' THEN EXISTS (
        SELECT FROM feed_changes l WHERE l.session_hash = f.session_hash AND l.commit > f.commit AND l.kind = 'updated')
      ELSE true END`;

const EXPIRE = `
  WITH expired AS (DELETE FROM feed_forgotten WHERE recorded_at < $1 RETURNING shard, recorded_at)
  INSERT INTO feed_shards AS s (shard, expired_at) SELECT shard, max(recorded_at) FROM expired GROUP BY shard
  ON CONFLICT (shard) DO UPDATE SET expired_at = greatest(s.expired_at, excluded.expired_at)`;

const DISOWN = `
  DELETE FROM feed_sessions; DELETE FROM feed_forgotten;
  INSERT INTO feed_shards AS s (shard, disowned) VALUES (0, 1) ON CONFLICT (shard) DO UPDATE SET disowned = s.disowned + 1`;

const COMPARED = `
  SELECT * FROM feed_changes WHERE session_hash = $1 AND commit > $2 AND commit <= $3 AND step <> ${STEPS.restated}
    AND (commit >= $4 OR kind = 'event')`;

/** Keeps each tenant's changes in the order of the log, so that none can be stored behind a reader's cursor. */
@Injectable()
export class FeedProjector implements Projector {
  readonly name = 'feed';
  readonly id = 2;
  readonly tables = ['feed_changes'];
  readonly lastingTables = ['feed_sessions', 'feed_forgotten', 'feed_shards'];
  readonly ttlMs: number;

  constructor(
    projectors: Projectors,
    private readonly log: Log,
    private readonly watermarks: RemovalWatermarks,
    private readonly database: Database,
    settings: GovernanceSettings,
  ) {
    this.ttlMs = Math.ceil(settings.feedTtlDays * DAY_MS);
    projectors.add(this);
  }

  async project(client: ClientBase, commits: readonly LoggedCommit[]): Promise<void> {
    if (!commits[0]) return;
    const shard = this.log.shardOf(commits[0].address);
    const rows = commits.flatMap(({ address, position, commit }): FeedChangeRow[] =>
      entriesOf(address, commit).map((entry) =>
        Object.assign(entry, { tenant_hash: address.tenantHash, shard, position, rank: rankOf(entry) }),
      ),
    );
    const ends = rows.filter(({ kind }) => kind === 'run_ended');
    const restated = rows.filter(({ step }) => step === STEPS.restated);
    const plain = rows.filter(({ kind, step }) => kind !== 'run_ended' && step !== STEPS.restated);
    if (plain.length > 0) await insertRows(client, 'feed_changes', plain);
    if (ends.length > 0) await client.query(INSERT_RUN_ENDS, [JSON.stringify(ends)]);
    if (restated.length > 0) await client.query(INSERT_UNLESS_TOLD, [JSON.stringify(restated)]);

    await applyRemovals(client, commits, DROP, this.ttlMs);
    await recordForgettings(client, shard, commits, () => this.watermarks.lastTombstone(shard));
  }

  async matches(queries: Queries, address: SessionAddress, commits: AsyncIterable<Commit>): Promise<boolean> {
    let [after, first] = [-1, 0];
    const holds = async (expected: FeedEntry[], through: number) => {
      const rows = await queries.query<FeedChangeRow[]>(COMPARED, [address.sessionHash, after, through, first]);
      // After a mend, a commit may have rows at its old position and at its new one.
      const found = new Set(rows.map(summaryOf));
      after = through;
      return found.size === expected.length && expected.every((entry) => found.has(summaryOf(entry)));
    };
    for await (const group of inGroups(commits)) {
      first ||= group[0]?.counters.commit ?? 0;
      const expected = group
        .flatMap((commit) => entriesOf(address, commit))
        .filter(({ step }) => step !== STEPS.restated);
      if (!(await holds(expected, group.at(-1)?.counters.commit ?? after))) return false;
    }
    return holds([], Number.MAX_SAFE_INTEGER);
  }

  async disown(client: ClientBase): Promise<void> {
    await client.query(DISOWN);
  }

  /** Drops the forgettings that no cursor which is still good can have ahead of it. */
  async expire(nowMs: number): Promise<void> {
    await this.database.dataSource.query(EXPIRE, [nowMs - this.ttlMs - EXPIRY_MARGIN_MS]);
  }
}

function summaryOf({ commit, step, kind, at, session, nonce, first_seq, last_seq, tags, details }: FeedEntry): string {
  // A run's first event is not in the commit that ends it.
  return JSON.stringify([
    commit,
    step,
    kind,
    at,
    session,
    nonce,
    kind === 'run_ended' || first_seq,
    last_seq,
    tags,
    details,
  ]);
}
