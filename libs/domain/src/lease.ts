import { digest } from './address';
import { type Change, type Decision, endLease, record, unchanged } from './change';
import { asOf, begin, replan } from './deadlines';
import { isRoutine } from './facts';
import { denied, isRefusal, noSuchSession, type Refusal } from './refusal';
import type { Attributes, Lease, Session } from './session';
import { type Moment, open, type Origin, reopen, type RequestedSettings } from './settings';

export interface AcquireLease extends Moment, Origin {
  readonly holder: string;
  readonly ttlMs: number;
  readonly force: boolean;
  readonly exclusive: boolean;
  readonly create?: RequestedSettings;
}

export interface UseLease extends Moment {
  readonly lease: string;
}

export interface StopRun extends Moment {
  readonly graceMs: number;
  readonly epoch?: number;
}

export const neverGranted = denied('This session never granted that lease.');

export function leaseToken(attributes: Attributes, epoch: number): string {
  return `${epoch}.${digest(attributes.salt, 'lease', String(epoch))}`;
}

export function leaseHeld({ counters }: Session, { holder }: Lease): Refusal {
  const expires_at = new Date(counters.leaseExpiresAtMs ?? 0).toISOString();
  return { code: 'LEASE_HELD', detail: `Another writer holds the lease until ${expires_at}.`, holder, expires_at };
}

/** The lease that the token stands for, if it is still the session's. */
export function currentLease({ attributes }: Session, token: string): Lease | Refusal {
  const epoch = Number.parseInt(token, 10);
  if (!(epoch >= 1 && epoch <= attributes.leaseEpoch) || token !== leaseToken(attributes, epoch)) return neverGranted;
  if (attributes.lease?.epoch === epoch) return attributes.lease;

  const reason = attributes.endedLeases.find((ended) => ended.epoch === epoch)?.reason ?? 'new_holder';
  if (reason === 'expired') return { code: 'LEASE_EXPIRED', detail: 'The lease ran out.' };
  if (reason === 'released') return { code: 'LEASE_EXPIRED', detail: 'The lease was released.' };
  const detail = reason === 'stopped' ? 'The run was stopped.' : `The session was taken over (${reason}).`;
  return { code: 'SESSION_TAKEN_OVER', detail, reason };
}

export function extendLease(change: Change, token: string): Decision {
  const lease = currentLease(change.session, token);
  if (isRefusal(lease)) return lease;
  const expiresAtMs = Math.min(change.session.counters.atMs + lease.ttlMs, lease.stopByMs ?? Infinity);
  return record(change, { fact: 'lease_renewed', expiresAtMs });
}

export function acquireLease(session: Session | null, command: AcquireLease): Decision {
  const opened = open(session, command, command.create);
  if (isRefusal(opened)) return opened;

  const planned = replan(reopen(opened), command.resetPolicy);
  const held = planned.session.attributes.lease;
  if (held && !command.force) return leaseHeld(planned.session, held);

  // A reset that the old lease was postponing happens now, before the new holder begins.
  const free = replan(endLease(planned, 'new_holder'), command.resetPolicy);
  const { attributes, counters } = free.session;
  const { holder, ttlMs, exclusive } = command;
  const start = { seq: counters.lastSeq, nonce: counters.nonce };
  const lease = { epoch: attributes.leaseEpoch + 1, holder, ttlMs, exclusive, acquiredAtMs: counters.atMs, start };
  return record(free, { fact: 'lease_acquired', lease });
}

export function renewLease(session: Session | null, command: UseLease): Decision {
  if (!session) return neverGranted;
  const renewed = extendLease(replan(begin(session, command.nowMs), command.resetPolicy), command.lease);
  if (isRefusal(renewed) || !renewed.facts.every(isRoutine)) return renewed;

  const { attributes, counters } = renewed.session;
  if (counters.leaseExpiresAtMs === session.counters.leaseExpiresAtMs && renewed.facts.length === 1)
    return unchanged(session);
  const commit = session.counters.renewalOnly ? session.counters.commit : counters.commit;
  return { ...renewed, session: { attributes, counters: { ...counters, commit, renewalOnly: true } } };
}

export function releaseLease(session: Session | null, command: UseLease): Decision {
  if (!session) return neverGranted;
  const change = begin(session, command.nowMs);
  const lease = currentLease(change.session, command.lease);
  if (lease === neverGranted) return neverGranted;
  return isRefusal(lease) ? unchanged(session) : replan(endLease(change, 'released'), command.resetPolicy);
}

export const isStopping = ({ attributes }: Session) => attributes.lease?.stopByMs !== undefined;

/** The run that a stop is meant for, if it is still going. */
export function runToStop(session: Session, { nowMs, epoch }: StopRun): Lease | null {
  const { lease } = asOf(session, nowMs).attributes;
  return lease && (epoch ?? lease.epoch) === lease.epoch ? lease : null;
}

/** A second stop can shorten the grace, but never lengthen it. */
export function stopRun(session: Session | null, command: StopRun): Decision {
  if (!session) return noSuchSession;
  const lease = runToStop(session, command);
  const change = begin(session, command.nowMs);
  const byMs = change.session.counters.atMs + command.graceMs;
  if (!lease || byMs >= (lease.stopByMs ?? Infinity)) return unchanged(session);
  return replan(record(change, { fact: 'stop_requested', byMs }), command.resetPolicy);
}
