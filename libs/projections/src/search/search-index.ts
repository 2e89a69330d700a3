import { Injectable } from '@nestjs/common';
import type { ClientBase } from 'pg';
import { cutoffMs, type OwnerKey, type RetentionWindow, type Session, type TenantKey } from '#domain';
import type { Writers } from '#log';
import { Database } from '../database';
import type { Scope } from '../scopes';
import { CheckpointRow, type SessionRow } from '../schema/entities';
import { stateOf } from '../session-row';
import { queryOf } from './lexemes';
import type { Phrase } from './query';
import { TITLE_SEQ } from './text-rows';

export type TextPlace = readonly [atMs: number, sessionHash: string, seq: number];

export interface SearchQuery {
  readonly phrases: readonly Phrase[];
  readonly window: RetentionWindow;
  readonly nowMs: number;
  readonly limit: number;
  readonly after?: TextPlace;
  readonly ref?: string;
  /** With `ref`, it lets an index find the session. */
  readonly sessionHash?: string;
  readonly prefix?: string;
  readonly labels?: readonly string[];
}

export interface FoundText {
  readonly place: TextPlace;
  /** Null for a title. */
  readonly seq: number | null;
  readonly role: string | null;
  /** Null once the texts before it are as much as one request may search for snippets. */
  readonly text: string | null;
  /** As projected. */
  readonly session: Session | null;
}

export interface Found {
  readonly texts: FoundText[];
  /** Some text is not in the index yet, or some session is set aside. */
  readonly incomplete: boolean;
  readonly checkpoints: CheckpointRow[];
}

type HitRow = Pick<SessionRow, 'session_hash' | 'profile' | 'progress'> &
  Pick<FoundText, 'role' | 'text'> & { seq: number; at: number };

// The index of words gives its matches in no order, so for a common word it would fetch and sort most of the table.
// The newest rows are therefore read first, and further ones if that promises a full page.
const FIRST_SCAN_ROWS = 1000;
const MOST_SCANNED_ROWS = 30_000;
const PAGE_TEXT_BYTES = 1024 * 1024;
const NEWEST_FIRST = 'ORDER BY at DESC, session_hash DESC, seq DESC';

/** The only way to search, and it takes an authorized key. */
@Injectable()
export class SearchIndex {
  constructor(private readonly database: Database) {}

  ofOwner(owner: OwnerKey, query: SearchQuery): Promise<Found> {
    return this.database.asOwner(owner, (scope) => search(scope, owner, query));
  }

  ofTenant(tenant: TenantKey, ownerHash: string | undefined, query: SearchQuery): Promise<Found> {
    return this.database.asTenant(tenant, (scope) =>
      search(scope, { tenantHash: tenant.tenantHash, ownerHash }, query),
    );
  }
}

async function search({ client, manager }: Scope, writers: Writers, query: SearchQuery): Promise<Found> {
  // Going by its estimates, Postgres would fetch and sort all of a tenant's rows to find the newest.
  await client.query(
    'SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL max_parallel_workers_per_gather = 0',
  );
  const mine = 'tenant_hash = $1 AND (owner_hash = $2) IS NOT FALSE';
  const gaps = await client.query(
    `SELECT WHERE EXISTS (SELECT FROM message_texts WHERE words IS NULL AND ${mine}) OR EXISTS (SELECT FROM divergences WHERE ${mine})`,
    [writers.tenantHash, writers.ownerHash],
  );
  const texts = (await newestHits(client, writers, query)).map((row) => ({
    ...{ place: [row.at, row.session_hash, row.seq] as const, seq: row.seq === TITLE_SEQ ? null : row.seq },
    ...{ role: row.role, text: row.text, session: stateOf(row) },
  }));
  return { texts, incomplete: gaps.rowCount === 1, checkpoints: await manager.find(CheckpointRow) };
}

async function newestHits(client: ClientBase, writers: Writers, query: SearchQuery): Promise<HitRow[]> {
  const among = async (newestRows: number | null) => {
    if (newestRows === null) await client.query('SET LOCAL enable_bitmapscan = on');
    return (await client.query<HitRow>(statementOf(writers, query, newestRows))).rows;
  };
  if (query.sessionHash) return among(null);
  let hits = await among(FIRST_SCAN_ROWS);
  if (hits.length < query.limit && (FIRST_SCAN_ROWS * query.limit) / hits.length < MOST_SCANNED_ROWS / 2)
    hits = await among(MOST_SCANNED_ROWS);
  return hits.length < query.limit ? among(null) : hits;
}

/** Looks among the newest rows, or with null through the index of words. `OFFSET 0` makes Postgres keep to these steps. */
function statementOf(writers: Writers, query: SearchQuery, newestRows: number | null) {
  const values: unknown[] = [];
  const given = (value: unknown) => `$${values.push(value)}`;
  const { after, sessionHash } = query;
  const mine = writers.ownerHash
    ? `owner_hash = ${given(writers.ownerHash)}`
    : `tenant_hash = ${given(writers.tenantHash)}`;
  const older = after ? `(at, session_hash, seq) < (${after.map(given).join()})` : 'true';
  const matching = `words @@ ${given(queryOf(writers, query.phrases))}::tsquery`;

  const columns = 'session_hash, seq, at, generation, position';
  const ofSession = sessionHash ? `AND session_hash = ${given(sessionHash)}` : '';
  const candidates =
    newestRows === null
      ? `SELECT * FROM (SELECT ${columns} FROM search_entries WHERE ${matching} ${ofSession} OFFSET 0) e WHERE ${older}`
      : `SELECT ${columns} FROM (SELECT * FROM search_entries WHERE ${mine} AND ${older} ${NEWEST_FIRST} LIMIT ${newestRows}) e
         WHERE ${matching}`;
  const text = `
    SELECT session_hash, seq, hit.at, role, profile, progress,
      CASE WHEN sum(octet_length(text)) OVER (ORDER BY hit.at DESC, session_hash DESC, seq DESC) - octet_length(text)
        < ${PAGE_TEXT_BYTES} THEN text END AS text
    FROM (
      SELECT c.* FROM (${candidates} ${NEWEST_FIRST} OFFSET 0) c, LATERAL (
        SELECT FROM sessions s WHERE s.session_hash = c.session_hash AND (s.${mine}) IS TRUE AND ${conditionsOf(query, given)} OFFSET 0
      ) readable ${NEWEST_FIRST} LIMIT ${query.limit}
    ) hit,
    LATERAL (SELECT role, text FROM message_texts m WHERE (m.session_hash, m.seq) = (hit.session_hash, hit.seq) OFFSET 0) m,
    LATERAL (SELECT profile, progress FROM sessions s WHERE s.session_hash = hit.session_hash OFFSET 0) s
    ${NEWEST_FIRST}`;
  return { text, values };
}

/** Whether a read would give the text `c` of the session `s`, and whether that is one of those asked for. */
function conditionsOf({ window, nowMs, ref, prefix, labels }: SearchQuery, given: (value: unknown) => string): string {
  const cutoff = cutoffMs(window, nowMs);
  const endsAt = window.unit === 'generation' ? `generation_end(c.session_hash, c.generation)` : 'c.at';
  const pairs = labels?.map((label) => [label.slice(0, label.indexOf(':')), label.slice(label.indexOf(':') + 1)]);
  const conditions = [
    's.active_at IS NOT NULL AND s.whole',
    `(c.seq = ${TITLE_SEQ} OR c.seq > s.removed_through)`,
    cutoff !== null && `(c.seq = ${TITLE_SEQ} OR s.hold OR c.at >= ${cutoff} OR ${endsAt} >= ${cutoff})`,
    'NOT EXISTS (SELECT FROM divergences v WHERE v.session_hash = c.session_hash)',
    // The text is of an earlier incarnation, or may be redacted. The record of that stays until the index has passed it.
    `NOT EXISTS (SELECT FROM disposals d WHERE d.session_hash = c.session_hash AND d.position > c.position
      AND (d.kind = 'forgotten' OR d.kind = 'redacted' AND d.position > indexed_through(d.shard)))`,
    ref !== undefined && `s.ref = ${given(ref)}`,
    prefix && `starts_with(s.ref, ${given(prefix)})`,
    ...(pairs ?? []).map(([key, value]) => `s.profile->'labels'->>${given(key)}::text = ${given(value)}`),
  ];
  return conditions.filter(Boolean).join(' AND ');
}
