import { type Decision, record, roll, unchanged } from './change';
import { begin } from './deadlines';
import { DAY_MS } from './limits';
import { noSuchSession, type Refusal } from './refusal';
import type { Profile, Session } from './session';

const onHold: Refusal = { code: 'ON_HOLD', detail: 'The session is under a legal hold.' };

/** Where a prune ends. It is found in the session's history, and stays right however the session grows. */
export interface PruneBoundary {
  readonly life: string;
  readonly throughSeq: number;
  /** The first commit to keep. */
  readonly firstCommit: number;
}

export function erase(session: Session | null, command: { nowMs: number; forget: boolean }): Decision {
  if (!session) return noSuchSession;
  if (session.profile.hold) return onHold;
  const change = begin(session, command.nowMs);
  if (command.forget) return record(change, { fact: 'forgotten' });
  return record(roll(change, 'erased', false), { fact: 'erased' });
}

/** `commit` names the erasure whose bytes are gone. A later one is still pending. */
export function finishErasure(session: Session, command: { nowMs: number; commit: number }): Decision {
  const { erasure } = session.profile;
  if (erasure?.commit !== command.commit || erasure.done) return unchanged(session);
  return record(begin(session, command.nowMs), { fact: 'erasure_done' });
}

export function setHold(session: Session | null, command: { nowMs: number; hold: Profile['hold'] }): Decision {
  if (!session) return noSuchSession;
  if (session.profile.hold?.reason === command.hold?.reason) return unchanged(session);
  return record(begin(session, command.nowMs), { fact: 'hold_changed', hold: command.hold });
}

export function prune(session: Session, command: { nowMs: number; boundary: PruneBoundary }): Decision {
  const { life, hold, removed } = session.profile;
  const { throughSeq, firstCommit } = command.boundary;
  if (hold || life !== command.boundary.life || throughSeq <= removed.throughSeq) return unchanged(session);

  const change = begin(session, command.nowMs);
  const { lastSeq, commit } = change.session.progress;
  // With the last event go all earlier commits, and this one's snapshot is the ledger.
  return record(change, { fact: 'pruned', throughSeq, firstCommit: throughSeq === lastSeq ? commit : firstCommit });
}

/** Since when the session has been only a ledger entry, or null while something keeps it. */
export function ledgerSinceMs({ profile, progress }: Session): number | null {
  if (profile.hold || profile.erasure?.done === false || profile.removed.throughSeq < progress.lastSeq) return null;
  return Math.max(profile.removed.atMs ?? progress.atMs, progress.leaseExpiresAtMs ?? 0);
}

export function forgetIfDue(session: Session, command: { nowMs: number; ledgerTtlDays: number }): Decision {
  const sinceMs = ledgerSinceMs(session);
  if (sinceMs === null || sinceMs + command.ledgerTtlDays * DAY_MS > command.nowMs) return unchanged(session);
  return record(begin(session, command.nowMs), { fact: 'forgotten' });
}
