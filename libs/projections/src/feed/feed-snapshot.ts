import type { ClientBase } from 'pg';
import type { ChangeKind } from '#contracts';
import { limits, type Session, type SessionAddress, type TenantKey } from '#domain';
import type { CheckpointRow, SessionRow } from '../schema/entities';
import type { FeedChangeRow } from '../schema/feed-entities';
import { addressOf, stateOf } from '../session-row';
import { tagOf } from '../tags';

/** What a cursor is held against. The lists are by shard. */
export interface FeedState {
  /** Changes when positions get another meaning, as after a restore. */
  readonly history: string;
  /** No row will ever be added up to here. */
  readonly through: readonly number[];
  /** Up to here, sessions may have been forgotten without a row that says so. */
  readonly missedThrough: readonly number[];
  /** When the latest such row was recorded that has expired. */
  readonly expiredAtMs: number;
  /** Those of the sessions' projector. */
  readonly checkpoints: readonly CheckpointRow[];
}

/** The rows of one shard that come after a rank, up to and including a position. */
export interface FeedRange {
  readonly position: number;
  readonly rank: number;
  readonly through: number;
  /** The events of its first row that have been passed already. */
  readonly seq?: number;
}

export interface FeedFilter {
  readonly kinds: readonly ChangeKind[];
  readonly types?: readonly string[];
}

export interface FeedRow extends Omit<FeedChangeRow, 'kind' | 'tenant_hash' | 'tags'> {
  readonly kind: ChangeKind;
}

export interface FeedSession {
  /** Null while it is set aside, or is not whole yet in a rebuild. */
  readonly session: Session | null;
  readonly address: SessionAddress;
  /** Rows from before this position are those of an earlier incarnation. */
  readonly forgottenAt: number;
}

export interface WantedEvents {
  readonly session_hash: string;
  readonly from_seq: number;
  /** The last of its commit. */
  readonly to_seq: number;
  readonly most_commits: number;
  /** Events from before it are outside the retention window. */
  readonly cutoff: number;
}

/** A commit with events. `bytes` is null if the window hides them, and once the commits before it fill a page. */
export interface FoundCommit {
  readonly first_seq: number;
  readonly last_seq: number;
  readonly nonce: number;
  readonly hidden: boolean;
  readonly bytes: Buffer | null;
}

const RANGES = `(SELECT *, ordinality - 1 AS shard FROM ROWS FROM (
  json_to_recordset($2) AS (position bigint, rank bigint, through bigint, seq bigint)) WITH ORDINALITY) r`;
const IN_RANGE = 'f.tenant_hash = $1 AND f.shard = r.shard AND f.position >= r.position AND f.position <= r.through';
const CHANGES = `FROM feed_changes f WHERE ${IN_RANGE} AND (f.position > r.position OR f.rank > r.rank)`;
const FORGETTINGS = `FROM feed_forgotten f WHERE ${IN_RANGE} AND f.position > r.position`;

// Shards take turns by time. Within one, the log's order holds whatever the times are.
const ROWS = `
  SELECT c.*, max(c.at) OVER (PARTITION BY c.shard ORDER BY c.position, c.rank) AS not_before FROM ${RANGES}, LATERAL (
    (SELECT f.shard, f.position, f.rank, step, kind, at, session, session_hash, commit, nonce, first_seq, last_seq, details ${CHANGES}
      AND kind = ANY($3) AND (tags && $4) IS NOT FALSE ORDER BY f.position, f.rank LIMIT $5)
    UNION ALL
    (SELECT f.shard, f.position, 0, 0, 'forgotten', at, session, '', 0, 0, NULL, NULL, NULL ${FORGETTINGS}
      AND 'forgotten' = ANY($3) ORDER BY f.position LIMIT $5)
    ORDER BY position, rank LIMIT $5
  ) c ORDER BY not_before, shard, position, rank LIMIT $5`;

const HORIZONS = `
  SELECT h.* FROM ${RANGES}, LATERAL (SELECT f.shard, f.position ${CHANGES} ORDER BY f.position OFFSET $3 LIMIT 1) h`;

const NEXT_FORGETTING = `
  SELECT min(recorded_at) AS at FROM ${RANGES}, LATERAL (SELECT recorded_at ${FORGETTINGS} ORDER BY f.position LIMIT 1) f`;

const BACKLOG = `
  SELECT coalesce(sum(changes), 0)::bigint AS changes, min(at) AS oldest_at FROM ${RANGES}, LATERAL (
    (SELECT CASE WHEN kind <> 'event' THEN 1 WHEN (f.position, f.rank) = (r.position, r.rank + 1) AND r.seq > 0
      THEN last_seq - r.seq ELSE last_seq - first_seq + 1 END AS changes, at ${CHANGES} AND kind <> 'run_began'
      ORDER BY f.position LIMIT $3)
    UNION ALL (SELECT 1, at ${FORGETTINGS} ORDER BY f.position LIMIT $3)
  ) c`;

const SESSIONS = `
  SELECT session_hash, coalesce(s.tenant_hash, v.tenant_hash) AS tenant_hash, coalesce(s.owner_hash, v.owner_hash) AS owner_hash,
    profile, progress, whole AND v.kind IS NULL AS whole, (SELECT coalesce(max(d.position), 0) FROM disposals d
      WHERE d.session_hash = s.session_hash AND d.kind = 'forgotten') AS forgotten_at
  FROM (SELECT * FROM sessions WHERE session_hash = ANY($1)) s
  FULL JOIN (SELECT * FROM divergences WHERE session_hash = ANY($1)) v USING (session_hash)`;

const COMMITS = `
  SELECT wanted, first_seq, last_seq, nonce, hidden, CASE WHEN NOT hidden AND
    sum(size) OVER (ORDER BY wanted, last_seq ROWS UNBOUNDED PRECEDING) - size < ${limits.feedPageBytes} THEN bytes END AS bytes
  FROM (
    SELECT w.ordinality - 1 AS wanted, c.*, CASE WHEN hidden THEN 0 ELSE octet_length(bytes) END AS size FROM ROWS FROM (
      json_to_recordset($1) AS (session_hash text, from_seq bigint, to_seq bigint, most_commits integer, cutoff bigint)
    ) WITH ORDINALITY w, LATERAL (
      SELECT last_seq - events + 1 AS first_seq, last_seq, mark AS nonce, bytes,
        at < w.cutoff AND NOT ($2 AND generation_end(session_hash, generation) >= w.cutoff) AS hidden
      FROM feed_commits c WHERE c.session_hash = w.session_hash AND last_seq BETWEEN w.from_seq AND w.to_seq AND events > 0
      ORDER BY last_seq LIMIT w.most_commits
    ) c
  ) found ORDER BY wanted, last_seq`;

/** One tenant's feed at one moment. Lists of ranges are by shard. */
export class FeedSnapshot {
  constructor(
    private readonly client: ClientBase,
    private readonly tenant: TenantKey,
    readonly state: FeedState,
  ) {}

  rows(ranges: readonly FeedRange[], { kinds, types }: FeedFilter, limit: number): Promise<FeedRow[]> {
    return this.within(ranges, ROWS, [kinds, types?.map((type) => tagOf('type', type)), limit]);
  }

  /** For each shard that has more than so many rows in its range, where those end. */
  horizons(ranges: readonly FeedRange[], rows: number): Promise<Pick<FeedRow, 'shard' | 'position'>[]> {
    return this.within(ranges, HORIZONS, [rows]);
  }

  /** When the earliest forgetting in these ranges was recorded. Null if there is none. */
  async nextForgettingMs(ranges: readonly FeedRange[]): Promise<number | null> {
    return (await this.within<{ at: number | null }>(ranges, NEXT_FORGETTING, []))[0]?.at ?? null;
  }

  /** It looks at no more than `mostRows` of each shard. */
  async backlog(
    ranges: readonly FeedRange[],
    mostRows: number,
  ): Promise<{ changes: number; oldestAtMs: number | null }> {
    const [row] = await this.within<{ changes: number; oldest_at: number | null }>(ranges, BACKLOG, [mostRows]);
    return { changes: row?.changes ?? 0, oldestAtMs: row?.oldest_at ?? null };
  }

  /** A session that has been forgotten is not among them. */
  async sessions(hashes: readonly string[]): Promise<Map<string, FeedSession>> {
    if (hashes.length === 0) return new Map();
    const { rows } = await this.client.query<SessionRow & { forgotten_at: number }>(SESSIONS, [[...new Set(hashes)]]);
    return new Map(
      rows.map((row) => [
        row.session_hash,
        { session: row.whole ? stateOf(row) : null, address: addressOf(row), forgottenAt: row.forgotten_at },
      ]),
    );
  }

  /** For each of `wanted`, its commits in order. */
  async commits(wanted: readonly WantedEvents[], byGeneration: boolean): Promise<FoundCommit[][]> {
    const found = wanted.map((): FoundCommit[] => []);
    if (wanted.length === 0) return found;
    const values = [JSON.stringify(wanted), byGeneration];
    for (const row of (await this.client.query<FoundCommit & { wanted: number }>(COMMITS, values)).rows)
      found[row.wanted]?.push(row);
    return found;
  }

  private async within<Row extends object>(
    ranges: readonly FeedRange[],
    text: string,
    values: unknown[],
  ): Promise<Row[]> {
    return (await this.client.query<Row>(text, [this.tenant.tenantHash, JSON.stringify(ranges), ...values])).rows;
  }
}
