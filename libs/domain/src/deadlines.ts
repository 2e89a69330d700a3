import { type Change, endLease, record, roll, unchanged } from './change';
import { nextDailyBoundary } from './daily-boundary';
import { unscheduled } from './facts';
import { limits, SECOND_MS } from './limits';
import { type ResetPolicy, resetPolicyFor } from './policy';
import type { Schedule, Session } from './session';

export interface Deadline {
  readonly atMs: number;
  readonly reason: 'daily' | 'idle' | 'max_age';
}

/** When the current generation ends, unless the session is written before. */
export function resetDeadline({ counters }: Session): Deadline | null {
  const { softAtMs, softReason, maxAgeAtMs, leaseExpiresAtMs } = counters;
  const postponedAtMs =
    softAtMs === null
      ? Infinity
      : Math.min(Math.max(softAtMs, leaseExpiresAtMs ?? 0), softAtMs + limits.leasePostponementMs);
  const atMs = Math.min(postponedAtMs, maxAgeAtMs ?? Infinity);
  if (atMs === Infinity) return null;
  // A generation cannot end before its last write, though a release or a new policy may date its deadline earlier.
  return { atMs: Math.max(atMs, counters.atMs), reason: atMs === maxAgeAtMs ? 'max_age' : softReason };
}

/** The next instant at which the session changes with no write: its lease runs out, or its generation ends. */
export function nextDueAtMs(session: Session): number | null {
  const atMs = Math.min(resetDeadline(session)?.atMs ?? Infinity, session.counters.leaseExpiresAtMs ?? Infinity);
  return atMs === Infinity ? null : atMs;
}

/** Records what time alone has done to the session by `nowMs`. */
export function elapse(change: Change, nowMs: number): Change {
  const deadline = resetDeadline(change.session);
  const { leaseExpiresAtMs } = change.session.counters;
  const ranOut = leaseExpiresAtMs !== null && leaseExpiresAtMs <= Math.min(nowMs, deadline?.atMs ?? Infinity);
  const next = ranOut ? endLease(change, 'expired', leaseExpiresAtMs) : change;
  if (!deadline || deadline.atMs > nowMs) return next;
  return roll(next, deadline.reason, deadline.reason !== 'max_age', deadline.atMs);
}

/** The session as a reader must see it. It is what a writer would commit, so the two agree without a sweep. */
export function asOf(session: Session, nowMs: number): Session {
  return elapse(unchanged(session), Math.max(nowMs, session.counters.atMs)).session;
}

/** Opens the session's next commit. Its time never goes backwards, whatever the clock does. */
export function begin(session: Session, nowMs: number): Change {
  const atMs = Math.max(nowMs, session.counters.atMs);
  const { session: elapsed, facts } = elapse(unchanged(session), atMs);
  const counters = { ...elapsed.counters, commit: elapsed.counters.commit + 1, atMs };
  if (counters.renewalOnly) delete counters.renewalOnly;
  return { session: { attributes: elapsed.attributes, counters }, facts };
}

/** What a sweep commits. The new generation has no clock until it is used, so an untouched session rolls only once. */
export function recordDueReset(session: Session, nowMs: number): Change {
  const change = begin(session, nowMs);
  return change.session.counters.generation > session.counters.generation ? change : unchanged(session);
}

/** What a sweep commits for a runner that has crashed, so that the feed can tell of it. */
export function recordLeaseExpiry(session: Session, nowMs: number): Change {
  const change = begin(session, nowMs);
  return change.facts.some(({ fact }) => fact === 'lease_ended') ? change : unchanged(session);
}

/**
 * Plans the generation's end under today's policy, and ends it if that is now.
 * `active` says that this commit is about to add activity, so the session is not idle.
 */
export function replan(change: Change, tenantPolicy: ResetPolicy, active = false): Change {
  const { counters } = change.session;
  const schedule = scheduleOf(change.session, tenantPolicy, active ? counters.atMs : counters.lastActiveAtMs);
  const same =
    schedule.softAtMs === counters.softAtMs &&
    schedule.softReason === counters.softReason &&
    schedule.maxAgeAtMs === counters.maxAgeAtMs;
  return elapse(same ? change : record(change, { fact: 'scheduled', schedule }), counters.atMs);
}

function scheduleOf(
  { attributes, counters }: Session,
  tenantPolicy: ResetPolicy,
  lastActiveAtMs: number | null,
): Schedule {
  const { firstActiveAtMs } = counters;
  if (firstActiveAtMs === null || lastActiveAtMs === null) return unscheduled;

  const policy = resetPolicyFor(tenantPolicy, attributes.reset);
  const after = (atMs: number, seconds: number | null) =>
    seconds === null ? null : atMs + Math.ceil(seconds * SECOND_MS);
  const maxAgeAtMs = after(firstActiveAtMs, policy.max_age_seconds);
  const exempt = policy.exempt_bound && Object.keys(attributes.bindings).length > 0;
  if (exempt || policy.mode === 'none') return { ...unscheduled, maxAgeAtMs };

  const idleAtMs = after(lastActiveAtMs, policy.idle_seconds);
  const dailyAtMs =
    policy.mode === 'daily' ? nextDailyBoundary(firstActiveAtMs, policy.at_hour, policy.time_zone) : null;
  return idleAtMs !== null && (dailyAtMs === null || idleAtMs < dailyAtMs)
    ? { softAtMs: idleAtMs, softReason: 'idle', maxAgeAtMs }
    : { softAtMs: dailyAtMs, softReason: 'daily', maxAgeAtMs };
}
