import {
  type Attributes,
  ledgerSinceMs,
  oldestAgeMs,
  resetDeadline,
  type Session,
  type SessionAddress,
  sessionHashOf,
  unfinishedDueAtMs,
  visible,
} from '#domain';
import { type Chain, decodeAttributes, decodeCounters, encodeAttributes, encodeCounters } from '#log';
import type { SessionRow } from './schema/entities';

export const CHAIN_COLUMNS = [
  'position',
  'hash',
  'commit',
  'broken_through',
  'current',
  'profile',
  'progress',
] as const;
export type ChainRow = Pick<SessionRow, (typeof CHAIN_COLUMNS)[number]>;

/** Null if the row has no state, or one that cannot be decoded. */
export function stateOf(row: Pick<SessionRow, 'profile' | 'progress'>): Session | null {
  const [attributes, counters] = [decodeAttributes(row.profile), decodeCounters(row.progress)];
  return attributes && counters && { attributes, counters };
}

export function chainOf(row: ChainRow): Chain {
  const { position, hash, commit } = row;
  return { position, hash, commit, session: row.current ? stateOf(row) : null, brokenThrough: row.broken_through };
}

export function keyColumns({ sessionHash, tenantHash, ownerHash }: SessionAddress) {
  return { session_hash: sessionHash, tenant_hash: tenantHash, owner_hash: ownerHash };
}

export function addressOf(row: ReturnType<typeof keyColumns>): SessionAddress {
  return { sessionHash: row.session_hash, tenantHash: row.tenant_hash, ownerHash: row.owner_hash };
}

export function attributeColumns(attributes: Attributes) {
  return {
    profile: encodeAttributes(attributes),
    principal: attributes.principal,
    ref: attributes.ref,
    labels: Object.entries(attributes.labels).map(([key, value]) => `${key}:${value}`),
    hold: attributes.hold !== null,
    vacant: attributes.erased,
    start_known: attributes.startKnown,
    removed_through: attributes.removed.throughSeq,
    parent: attributes.parent && attributes.parent.ref,
    parent_hash: attributes.parent && sessionHashOf({ ...attributes, ref: attributes.parent.ref }),
    forked_from: attributes.fork && attributes.fork.ref,
  } satisfies Partial<SessionRow>;
}

export function counterColumns(session: Session) {
  const { attributes, counters } = session;
  return {
    progress: encodeCounters(counters),
    last_seq: counters.lastSeq,
    // A fork is newer than its events.
    active_at: visible(session) && Math.max(counters.lastEventAtMs ?? 0, attributes.createdAtMs),
    oldest_event_at: attributes.hold ? null : oldestAgeMs(session, 'event'),
    oldest_generation_at: attributes.hold ? null : oldestAgeMs(session, 'generation'),
    ledger_since: ledgerSinceMs(session),
    reset_due_at: resetDeadline(session)?.atMs ?? null,
    lease_due_at: counters.leaseExpiresAtMs,
    unfinished_due_at: unfinishedDueAtMs(session),
  } satisfies Partial<SessionRow>;
}

export const oldestColumn = { event: 'oldest_event_at', generation: 'oldest_generation_at' } as const;
