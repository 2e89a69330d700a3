import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import {
  type Attributes,
  cutoffMs,
  type OwnerKey,
  type RetentionWindow,
  type Session,
  type SessionAddress,
  sessionHashOf,
  type SessionKey,
  type SessionNames,
  type TenantAddress,
  type TenantKey,
} from '#domain';
import { decodeAttributes } from '#log';
import { Database } from '../database';
import { type LastMessage, lastMessageOf } from '../last-message';
import type { ProjectedShard } from '../projection-lag';
import { SessionRow } from '../schema/entities';
import type { Scope } from '../scopes';
import { addressOf, oldestColumn } from '../session-row';
import { DecodedStates, STATE_TEXTS } from './decoded-states';

export interface ListQuery {
  readonly window: RetentionWindow;
  readonly nowMs: number;
  readonly limit: number;
  readonly after?: readonly [activeAtMs: number, sessionHash: string];
  readonly prefix?: string;
  readonly labels?: readonly string[];
  readonly availability?: string;
  readonly parent?: string;
  readonly roots?: boolean;
  readonly forkedFrom?: string;
  readonly ownerHash?: string;
  /** With `parent`, it lets an index find the children. */
  readonly parentHash?: string;
  readonly hold?: boolean;
  readonly includeErased: boolean;
}

export interface ListedSession {
  readonly session: Session;
  /** False if its log is damaged. `session` is then the last that was known. */
  readonly intact: boolean;
  /** It may be outside the retention window. */
  readonly lastMessage: LastMessage | null;
  /** Of its last commit in the log. */
  readonly position: number;
  readonly place: readonly [activeAtMs: number, sessionHash: string];
}

export interface Listed {
  readonly sessions: ListedSession[];
  /** As they were at the moment of the list. */
  readonly checkpoints: ProjectedShard[];
}

const LISTED = `s.session_hash, s.active_at, s.position, s.whole, s.last_message_seq, s.last_message, ${STATE_TEXTS}`;

/** The values of `LISTED`. */
type ListedRow = [
  sessionHash: string,
  activeAtMs: number,
  position: number,
  intact: boolean,
  lastMessageSeq: number | null,
  lastMessage: string | null,
  profile: string | null,
  progress: string | null,
];

const NEWEST = [Number.MAX_SAFE_INTEGER, ''] as const;
const SIDEBAR = `
  SELECT ${LISTED} FROM sessions s WHERE owner_hash = $1 AND (active_at, session_hash) < ($2, $3) AND NOT vacant
  ORDER BY active_at DESC, session_hash DESC LIMIT $4`;

const CHECKPOINTS = { name: 'checkpoints', text: 'SELECT shard, position, missed_through FROM checkpoints', args: [] };

/** A fork's `active_at` can be when it was made. */
const LAST_EVENT_AT = `CASE WHEN s.forked_from IS NULL THEN s.active_at ELSE (s.progress->>'lastEventAtMs')::bigint END`;

/** `overallAvailability` in SQL, over the `sessions` row `s`. */
export function availabilitySql(window: RetentionWindow, nowMs: number): string {
  const cutoff = cutoffMs(window, nowMs) ?? 0;
  return `CASE
    WHEN NOT s.whole THEN 'unknown'
    WHEN s.last_seq > 0 AND (s.removed_through = s.last_seq OR (NOT s.hold AND ${LAST_EVENT_AT} < ${cutoff})) THEN 'aged_out'
    WHEN s.removed_through > 0 OR NOT s.start_known OR s.${oldestColumn[window.unit]} < ${cutoff} THEN 'partial'
    ELSE 'retained' END`;
}

/** The session that had the parent's ref was forgotten, and another has it now. */
const PARENT_IS_ANOTHER = `EXISTS (
  SELECT FROM sessions p WHERE p.session_hash = s.parent_hash AND p.profile->>'life' <> s.profile->'parent'->>'incarnation')`;

// An upload makes no session, so an erasure may find uploads alone.
const PENDING_ERASURES = `
  SELECT count(*) FROM (
    SELECT session_hash FROM disposals WHERE owner_hash = $2 AND NOT done AND kind <> 'pruned'
    UNION SELECT session_hash FROM blobs b WHERE tenant_hash = $1 AND owner_hash = $2 AND NOT fresh
      AND NOT EXISTS (SELECT FROM sessions s WHERE s.session_hash = b.session_hash)
  ) pending`;

/** A name without what a paste or a keyboard adds unseen: case, another form of a letter, spaces and quotes. */
const plainName = (sql: string) =>
  `lower(regexp_replace(normalize(${sql}, NFKC), '[\\s"''\`\\u200b-\\u200f\\u2018-\\u201f\\u2060\\ufeff]', '', 'g'))`;

const SIMILAR_PRINCIPALS = `
  SELECT principal FROM (SELECT DISTINCT principal FROM sessions WHERE tenant_hash = $1 OFFSET 0) names
  WHERE ${plainName('principal')} = ${plainName('$2')} ORDER BY principal LIMIT 5`;

@Injectable()
export class SessionLists {
  constructor(
    private readonly database: Database,
    private readonly states: DecodedStates,
  ) {}

  ofOwner(owner: OwnerKey, query: ListQuery): Promise<Listed> {
    const { ownerHash } = owner;
    if (!isFiltered(query)) return this.sidebar(owner, query);
    const parentHash = query.parent && sessionHashOf({ ...owner, ref: query.parent });
    return this.database.asOwner(owner, (scope) => this.filtered(scope, owner, { ...query, ownerHash, parentHash }));
  }

  ofTenant(tenant: TenantKey, query: ListQuery): Promise<Listed> {
    return this.database.asTenant(tenant, (scope) => this.filtered(scope, tenant, query));
  }

  /** In an order that writes do not disturb. */
  refsOf(owner: OwnerKey, afterRef: string, limit: number): Promise<string[]> {
    return this.database.asOwner(owner, async ({ manager }) => {
      const rows = await manager
        .createQueryBuilder(SessionRow, 's')
        .select('s.ref', 'ref')
        .where('s.owner_hash = :ownerHash AND s.ref COLLATE "C" > :afterRef', { ownerHash: owner.ownerHash, afterRef })
        .orderBy('s.ref COLLATE "C"')
        .limit(limit)
        .getRawMany<{ ref: string }>();
      return rows.map(({ ref }) => ref);
    });
  }

  /** Those that name one of these as their parent, in whichever of its incarnations. */
  childrenOf(owner: OwnerKey, parents: readonly SessionNames[]): Promise<Attributes[]> {
    return this.database.asOwner(owner, async ({ client }) => {
      const select = 'SELECT profile FROM sessions WHERE parent_hash = ANY($1)';
      const { rows } = await client.query<Pick<SessionRow, 'profile'>>(select, [parents.map(sessionHashOf)]);
      return rows.flatMap(({ profile }) => decodeAttributes(profile) ?? []);
    });
  }

  addressesOf(owner: OwnerKey): Promise<SessionAddress[]> {
    return this.database.asOwner(owner, async ({ manager }) => {
      const select = { session_hash: true, tenant_hash: true, owner_hash: true };
      return (await manager.find(SessionRow, { select, where: { owner_hash: owner.ownerHash } })).map(addressOf);
    });
  }

  countOf(owner: OwnerKey | SessionKey): Promise<number> {
    return this.database.asOwner(owner, ({ manager }) => manager.countBy(SessionRow, { owner_hash: owner.ownerHash }));
  }

  principalsLike(tenant: TenantKey, name: string): Promise<string[]> {
    return this.database.asTenant(tenant, async ({ client }) => {
      const { rows } = await client.query<{ principal: string }>(SIMILAR_PRINCIPALS, [tenant.tenantHash, name]);
      return rows.map(({ principal }) => principal);
    });
  }

  summaryOf(owner: OwnerKey): Promise<{ sessions: number; held: number; erasures_pending: number }> {
    return this.database.asOwner(owner, async ({ manager }) => {
      const owned = { owner_hash: owner.ownerHash };
      const [pending] = await manager.query<[{ count: number }]>(PENDING_ERASURES, [owner.tenantHash, owner.ownerHash]);
      return {
        sessions: await manager.countBy(SessionRow, owned),
        held: await manager.countBy(SessionRow, { ...owned, hold: true }),
        erasures_pending: pending.count,
      };
    });
  }

  /** The list that every chat product begins with takes one round trip, and keeps its plan. */
  private sidebar(owner: OwnerKey, { after = NEWEST, limit }: ListQuery): Promise<Listed> {
    const prepared = [{ name: 'sidebar', text: SIDEBAR, args: [owner.ownerHash, ...after, limit] }, CHECKPOINTS];
    return this.database.asOwnerAfter(owner, { prepared }, (_, { rows: [sessions = [], checkpoints = []] }) =>
      Promise.resolve(this.listed(owner, sessions, checkpoints)),
    );
  }

  private async filtered({ client, manager }: Scope, tenant: TenantAddress, query: ListQuery): Promise<Listed> {
    const [text, values] = selectOf(manager, tenant.tenantHash, query).getQueryAndParameters();
    const sessions = await client.query({ text, values, rowMode: 'array' });
    const checkpoints = await client.query({ text: CHECKPOINTS.text, rowMode: 'array' });
    return this.listed(tenant, sessions.rows, checkpoints.rows);
  }

  private listed(tenant: TenantAddress, rows: unknown[][], checkpoints: unknown[][]): Listed {
    const sessions: ListedSession[] = [];
    for (const row of rows as ListedRow[]) {
      const [sessionHash, activeAtMs, position, intact, last_message_seq, last_message, profile, progress] = row;
      const session = this.states.of(tenant, sessionHash, profile, progress);
      const lastMessage = lastMessageOf({ last_message_seq, last_message });
      if (session) sessions.push({ session, intact, lastMessage, position, place: [activeAtMs, sessionHash] });
    }
    const checkpointOf = ([shard, position, missed_through]: [number, number, number]) => ({
      shard,
      position,
      missed_through,
    });
    return { sessions, checkpoints: (checkpoints as [number, number, number][]).map(checkpointOf) };
  }
}

function isFiltered({ window, nowMs, limit, after, includeErased, ...filters }: ListQuery): boolean {
  return includeErased || Object.values(filters).some((filter) => filter !== undefined);
}

function selectOf(manager: EntityManager, tenantHash: string, query: ListQuery) {
  const { ownerHash, after, prefix, labels, availability, hold, parent, roots, forkedFrom } = query;
  const select = manager
    .createQueryBuilder(SessionRow, 's')
    .select(LISTED)
    .where(ownerHash ? { owner_hash: ownerHash } : { tenant_hash: tenantHash })
    .andWhere('s.active_at IS NOT NULL')
    .orderBy({ 's.active_at': 'DESC', 's.session_hash': 'DESC' })
    .limit(query.limit);
  if (after) select.andWhere('(s.active_at, s.session_hash) < (:at, :hash)', { at: after[0], hash: after[1] });
  if (!query.includeErased) select.andWhere('NOT s.vacant');
  if (prefix) select.andWhere('starts_with(s.ref, :prefix)', { prefix });
  if (labels) select.andWhere('s.labels @> :labels', { labels });
  // In that column a key's own colons look like the one that ends it.
  labels?.forEach((label, index) => {
    const [key, value] = [label.slice(0, label.indexOf(':')), label.slice(label.indexOf(':') + 1)];
    const exact = `s.profile->'labels'->>CAST(:key${index} AS text) = :value${index}`;
    if (value.includes(':')) select.andWhere(exact, { [`key${index}`]: key, [`value${index}`]: value });
  });
  if (parent) select.andWhere(`s.parent = :parent AND NOT ${PARENT_IS_ANOTHER}`, { parent });
  if (query.parentHash) select.andWhere({ parent_hash: query.parentHash });
  if (roots !== undefined) select.andWhere(roots ? 's.parent IS NULL' : 's.parent IS NOT NULL');
  if (forkedFrom) select.andWhere({ forked_from: forkedFrom });
  if (hold !== undefined) select.andWhere('s.hold = :hold', { hold });
  if (availability) select.andWhere(`${availabilitySql(query.window, query.nowMs)} = :availability`, { availability });
  return select;
}
