import {
  asOf,
  type Availability,
  cursorAt,
  cutoffMs,
  type EndedGeneration,
  type EndedLease,
  holdIdOf,
  isStopping,
  leaseToken,
  overallAvailability,
  type Policy,
  redactionsOf,
  resetDeadline,
  type Session,
  sessionHashOf,
  sessionIdOf,
  type ShareLink,
} from '#domain';
import type { PageHead } from './operations/reads';
import type { SessionView } from './operations/sessions';
import type { AnswerOf } from './operations/table';
import { timeOf } from './time-of';

// Each view names its members one by one, so that nothing internal can slip into an answer.

export function retentionView({ retention }: Policy, session: Session | null, nowMs: number) {
  if (session?.attributes.hold) {
    return { policy: 'never_prune', message_ttl_days: null, retained_since: null, source: 'legal_hold' } as const;
  }
  return {
    policy: retention.message_ttl_days === null ? 'never_prune' : 'window',
    message_ttl_days: retention.message_ttl_days,
    retained_since: timeOf(cutoffMs(retention, nowMs)),
    source: retention.source,
  } as const;
}

export function policyView(policy: Policy) {
  return { ...policy, retention: { ...policy.retention, policy: retentionView(policy, null, 0).policy } };
}

/** Absent until it is true. */
export const stopView = (session: Session) => isStopping(session) && { stop_requested: true };

const erasedView = ({ attributes: { erasure, removed } }: Session) =>
  erasure && { erased_through_seq: removed.erasedThroughSeq };

export function leaseView(session: Session) {
  const { attributes, counters } = session;
  return (
    attributes.lease && {
      epoch: attributes.leaseEpoch,
      holder: attributes.lease.holder,
      expires_at: timeOf(counters.leaseExpiresAtMs ?? 0),
      start_cursor: cursorAt(sessionHashOf(attributes), attributes.incarnation, attributes.lease.start),
      ...stopView(session),
    }
  );
}

/** Only the holder sees this. The session's view has no token. */
export function grantView(session: Session): AnswerOf<'lease.acquire'> {
  const { attributes, counters } = session;
  const lease = leaseView(session);
  if (!lease) throw new Error('The session has no lease.');
  return {
    lease: leaseToken(attributes, attributes.leaseEpoch),
    epoch: attributes.leaseEpoch,
    expires_at: lease.expires_at,
    generation: counters.generation,
    last_seq: counters.lastSeq,
    start_cursor: lease.start_cursor,
    ...stopView(session),
  };
}

export function sessionView(stored: Session, policy: Policy, nowMs: number, forAdmin: boolean): SessionView {
  const session = asOf(stored, nowMs);
  const { attributes, counters } = session;
  return {
    ref: attributes.ref,
    principal: attributes.principal,
    title: attributes.title,
    parent: attributes.parent && attributes.parent.ref,
    forked_from: attributes.fork && { ref: attributes.fork.ref, through_seq: attributes.fork.throughSeq },
    session_id: sessionIdOf(attributes.incarnation, counters.generation),
    generation: counters.generation,
    last_seq: counters.lastSeq,
    labels: attributes.labels,
    reset: attributes.reset,
    started_at: startedAt(session),
    last_event_at: timeOf(counters.lastEventAtMs),
    expires_at: timeOf(resetDeadline(session)?.atMs ?? null),
    lease: leaseView(session),
    hold: attributes.hold !== null,
    ...(forAdmin && { hold_reason: attributes.hold?.reason ?? null, hold_id: holdIdOf(attributes) }),
    erasure: attributes.erasure && (attributes.erasure.done ? 'done' : 'pending'),
    ...erasedView(session),
    redaction: attributes.redaction && (attributes.redaction.done ? 'done' : 'pending'),
    redactions: redactionsOf(session),
    availability: overallAvailability(session, policy.retention, nowMs),
    retention: retentionView(policy, session, nowMs),
  };
}

/** Without its ending while it lasts. */
type Lasting<Ended> = Omit<Ended, 'endedAtMs' | 'reason'> & Partial<Ended>;

export function generationView(
  incarnation: string,
  { generation, firstSeq, lastSeq, ...times }: Lasting<EndedGeneration>,
) {
  const empty = lastSeq < firstSeq;
  return {
    generation,
    session_id: sessionIdOf(incarnation, generation),
    first_seq: empty ? null : firstSeq,
    last_seq: empty ? null : lastSeq,
    started_at: timeOf(times.startedAtMs),
    ended_at: timeOf(times.endedAtMs ?? null),
    reason: times.reason ?? null,
  };
}

export function leaseHistoryView({ epoch, holder, acquiredAtMs, endedAtMs, reason }: Lasting<EndedLease>) {
  return {
    epoch,
    holder,
    acquired_at: timeOf(acquiredAtMs),
    ended_at: timeOf(endedAtMs ?? null),
    reason: reason ?? null,
  };
}

export function shareView({ id, through, createdAtMs, expiresAtMs }: ShareLink) {
  return { id, through_seq: through.seq, created_at: timeOf(createdAtMs), expires_at: timeOf(expiresAtMs) };
}

export function pageHead(
  ref: string,
  found: { session: Session; availability: Availability } | null,
  policy: Policy,
  nowMs: number,
): PageHead {
  const session = found?.session ?? null;
  return {
    ref,
    title: session && session.attributes.title,
    session_id: session && sessionIdOf(session.attributes.incarnation, session.counters.generation),
    generation: session && session.counters.generation,
    last_reset: session?.attributes.generationStart.reason ?? undefined,
    ...(found?.availability ?? ({ availability: 'unknown', reason: 'session_not_found', missing: null } as const)),
    ...(session && erasedView(session)),
    session_started_at: session && startedAt(session),
    retention: retentionView(policy, session, nowMs),
    redactions: session ? redactionsOf(session) : 0,
  };
}

function startedAt({ attributes }: Session): string | null {
  return attributes.startKnown ? timeOf(attributes.createdAtMs) : null;
}
