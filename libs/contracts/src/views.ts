import {
  asOf,
  type Availability,
  cursorAt,
  cutoffMs,
  type EndedGeneration,
  type EndedLease,
  overallAvailability,
  type Policy,
  resetDeadline,
  type Session,
  sessionHashOf,
  sessionIdOf,
} from '#domain';

// Each view names its members one by one, so that nothing internal can slip into an answer.

export function timeOf(ms: number): string;
export function timeOf(ms: number | null): string | null;
export function timeOf(ms: number | null): string | null {
  return ms === null ? null : new Date(ms).toISOString();
}

export function retentionView({ retention }: Policy, session: Session | null, nowMs: number) {
  if (session?.profile.hold) {
    return { policy: 'never_prune', message_ttl_days: null, retained_since: null, source: 'legal_hold' } as const;
  }
  return {
    policy: retention.message_ttl_days === null ? 'never_prune' : 'window',
    message_ttl_days: retention.message_ttl_days,
    retained_since: timeOf(cutoffMs(retention, nowMs)),
    source: retention.source,
  } as const;
}

export function leaseView({ profile, progress }: Session) {
  return (
    profile.lease && {
      holder: profile.lease.holder,
      expires_at: timeOf(progress.leaseExpiresAtMs),
      start_cursor: cursorAt(sessionHashOf(profile), profile.life, profile.lease.start),
    }
  );
}

export function sessionView(stored: Session, policy: Policy, nowMs: number, forAdmin: boolean) {
  const session = asOf(stored, nowMs);
  const { profile, progress } = session;
  return {
    ref: profile.ref,
    principal: profile.principal,
    session_id: sessionIdOf(profile.life, progress.generation),
    generation: progress.generation,
    last_seq: progress.lastSeq,
    labels: profile.labels,
    reset: profile.reset,
    started_at: startedAt(session),
    last_event_at: timeOf(progress.lastEventAtMs),
    expires_at: timeOf(resetDeadline(session)?.atMs ?? null),
    lease: leaseView(session),
    hold: profile.hold !== null,
    ...(forAdmin && { hold_reason: profile.hold?.reason ?? null }),
    erasure: profile.erasure && (profile.erasure.done ? 'done' : 'pending'),
    availability: overallAvailability(session, policy.retention, nowMs),
    retention: retentionView(policy, session, nowMs),
  };
}

/** Without its ending while it lasts. */
type Lasting<Ended> = Omit<Ended, 'endedAtMs' | 'reason'> & Partial<Ended>;

export function generationView(life: string, { generation, firstSeq, lastSeq, ...times }: Lasting<EndedGeneration>) {
  const empty = lastSeq < firstSeq;
  return {
    generation,
    session_id: sessionIdOf(life, generation),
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

/** A page's members that do not depend on its events. */
export function pageHead(
  ref: string,
  found: { session: Session; availability: Availability } | null,
  policy: Policy,
  nowMs: number,
) {
  const session = found?.session ?? null;
  return {
    ref,
    session_id: session && sessionIdOf(session.profile.life, session.progress.generation),
    generation: session && session.progress.generation,
    last_reset: session?.profile.generationStart.reason ?? undefined,
    ...(found?.availability ?? ({ availability: 'unknown', reason: 'session_not_found', missing: null } as const)),
    session_started_at: session && startedAt(session),
    retention: retentionView(policy, session, nowMs),
  };
}

export type PageHead = ReturnType<typeof pageHead>;

function startedAt({ profile }: Session): string | null {
  return profile.startKnown ? timeOf(profile.createdAtMs) : null;
}
