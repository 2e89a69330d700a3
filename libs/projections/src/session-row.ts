import { ledgerSinceMs, oldestAgeMs, type Profile, resetDeadline, type Session, type SessionAddress } from '#domain';
import type { Chain } from '#log';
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

export function chainOf(row: ChainRow): Chain {
  const { position, hash, commit, current, profile, progress } = row;
  const session = current && profile && progress ? { profile, progress } : null;
  return { position, hash, commit, session, brokenThrough: row.broken_through };
}

export function keyColumns({ sessionHash, tenantHash, ownerHash }: SessionAddress) {
  return { session_hash: sessionHash, tenant_hash: tenantHash, owner_hash: ownerHash };
}

export function addressOf(row: ReturnType<typeof keyColumns>): SessionAddress {
  return { sessionHash: row.session_hash, tenantHash: row.tenant_hash, ownerHash: row.owner_hash };
}

export function profileColumns(profile: Profile) {
  return {
    profile,
    principal: profile.principal,
    ref: profile.ref,
    labels: Object.entries(profile.labels).map(([key, value]) => `${key}:${value}`),
    hold: profile.hold !== null,
    vacant: profile.vacant,
    start_known: profile.startKnown,
    removed_through: profile.removed.throughSeq,
  } satisfies Partial<SessionRow>;
}

export function progressColumns(session: Session) {
  const { profile, progress } = session;
  return {
    progress,
    last_seq: progress.lastSeq,
    active_at: progress.lastEventAtMs ?? profile.createdAtMs,
    oldest_event_at: profile.hold ? null : oldestAgeMs(session, 'event'),
    oldest_generation_at: profile.hold ? null : oldestAgeMs(session, 'generation'),
    ledger_since: ledgerSinceMs(session),
    reset_due_at: resetDeadline(session)?.atMs ?? null,
  } satisfies Partial<SessionRow>;
}

export const oldestColumn = { event: 'oldest_event_at', generation: 'oldest_generation_at' } as const;
