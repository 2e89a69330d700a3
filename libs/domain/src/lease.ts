import { digest } from './address';
import { type Change, type Decision, endLease, record, unchanged } from './change';
import { begin, replan } from './deadlines';
import { isRoutine } from './facts';
import { denied, isRefusal, type Refusal } from './refusal';
import type { Lease, Profile, Session } from './session';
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

const neverGranted = denied('This session never granted that lease.');

export function leaseToken(profile: Profile, epoch: number): string {
  return `${epoch}.${digest(profile.salt, 'lease', String(epoch))}`;
}

export function leaseHeld({ progress }: Session, { holder }: Lease): Refusal {
  const expires_at = new Date(progress.leaseExpiresAtMs ?? 0).toISOString();
  return { code: 'LEASE_HELD', detail: `Another writer holds the lease until ${expires_at}.`, holder, expires_at };
}

/** The lease that the token stands for, if it is still the session's. */
export function currentLease({ profile }: Session, token: string): Lease | Refusal {
  const epoch = Number.parseInt(token, 10);
  if (!(epoch >= 1 && epoch <= profile.leaseEpoch) || token !== leaseToken(profile, epoch)) return neverGranted;
  if (profile.lease?.epoch === epoch) return profile.lease;

  const reason = profile.endedLeases.find((ended) => ended.epoch === epoch)?.reason ?? 'new_holder';
  if (reason === 'expired') return { code: 'LEASE_EXPIRED', detail: 'The lease ran out.' };
  if (reason === 'released') return { code: 'LEASE_EXPIRED', detail: 'The lease was released.' };
  return { code: 'SESSION_TAKEN_OVER', detail: `The session was taken over (${reason}).`, reason };
}

export function extendLease(change: Change, token: string): Decision {
  const lease = currentLease(change.session, token);
  if (isRefusal(lease)) return lease;
  return record(change, { fact: 'lease_renewed', expiresAtMs: change.session.progress.atMs + lease.ttlMs });
}

export function acquireLease(session: Session | null, command: AcquireLease): Decision {
  const opened = open(session, command, command.create);
  if (isRefusal(opened)) return opened;

  const planned = replan(reopen(opened), command.resetPolicy);
  const held = planned.session.profile.lease;
  if (held && !command.force) return leaseHeld(planned.session, held);

  // A reset that the old lease was postponing happens now, before the new holder begins.
  const free = replan(endLease(planned, 'new_holder'), command.resetPolicy);
  const { profile, progress } = free.session;
  const { holder, ttlMs, exclusive } = command;
  const start = { seq: progress.lastSeq, mark: progress.mark };
  const lease = { epoch: profile.leaseEpoch + 1, holder, ttlMs, exclusive, acquiredAtMs: progress.atMs, start };
  return record(free, { fact: 'lease_acquired', lease });
}

export function renewLease(session: Session | null, command: UseLease): Decision {
  if (!session) return neverGranted;
  const renewed = extendLease(replan(begin(session, command.nowMs), command.resetPolicy), command.lease);
  if (isRefusal(renewed) || !renewed.facts.every(isRoutine)) return renewed;

  const { profile, progress } = renewed.session;
  if (progress.leaseExpiresAtMs === session.progress.leaseExpiresAtMs && renewed.facts.length === 1)
    return unchanged(session);
  const commit = session.progress.renewalOnly ? session.progress.commit : progress.commit;
  return { ...renewed, session: { profile, progress: { ...progress, commit, renewalOnly: true } } };
}

export function releaseLease(session: Session | null, command: UseLease): Decision {
  if (!session) return neverGranted;
  const change = begin(session, command.nowMs);
  const lease = currentLease(change.session, command.lease);
  if (lease === neverGranted) return neverGranted;
  return isRefusal(lease) ? unchanged(session) : replan(endLease(change, 'released'), command.resetPolicy);
}
