import { expiry } from './availability';
import { type Change, type Decision, record, roll, unchanged } from './change';
import { begin } from './deadlines';
import type { Fact } from './facts';
import type { RetentionWindow } from './grace';
import { DAY_MS } from './limits';
import { isRefusal, noSuchSession, type Refusal } from './refusal';
import { type Attributes, type Oldest, type Session, visible } from './session';

export const onHold: Refusal = { code: 'ON_HOLD', detail: 'The session is under a legal hold.' };

const FREEING_OR_PROTECTING = new Set<Fact['fact']>([
  'pruned',
  'erased',
  'erasure_done',
  'redacted',
  'redaction_done',
  'forgotten',
  'cascade_begun',
  'cascade_done',
  'hold_changed',
  'unshared',
]);

/** Such a change must work on a log that is full. */
export function freesOrProtects({ facts }: Change): boolean {
  return facts.some(({ fact }) => FREEING_OR_PROTECTING.has(fact)) && !facts.some(({ fact }) => fact === 'shared');
}

const ADDING = new Set<Fact['fact']>([
  'created',
  'appended',
  'configured',
  'lease_acquired',
  'bindings_changed',
  'shared',
]);

/** A tenant at its quota can still end what it has begun, and time still resets its sessions. */
export function countsAgainstQuota({ facts }: Change): boolean {
  return facts.some((fact) => ADDING.has(fact.fact) || (fact.fact === 'rolled' && fact.ended.reason === 'manual'));
}

/** Where a prune ends, as found in the session's history. */
export interface PruneBoundary {
  /** The session as it was then. */
  readonly seen: Session;
  /** The first event to keep, or null if all go. */
  readonly kept: (Oldest & { readonly seq: number; readonly firstCommit: number }) | null;
}

export function erase(session: Session | null, command: { nowMs: number; forget: boolean }): Decision {
  if (!session) return noSuchSession;
  if (session.attributes.hold) return onHold;
  const { cascade } = session.attributes;
  // A tombstone would take the record of the cascade with it. The session is forgotten when that is done.
  if (command.forget && cascade) return beginCascade(session, { ...command, actor: cascade.actor });

  const change = begin(session, command.nowMs);
  if (command.forget) return record(change, { fact: 'forgotten' });
  if (session.attributes.erased) return unchanged(session);
  return record(roll(change, 'erased', false), { fact: 'erased' });
}

/** Erases the session, and records that its descendants are to follow. */
export function beginCascade(
  session: Session | null,
  { nowMs, forget, actor }: { nowMs: number; forget: boolean; actor: string },
): Decision {
  const erased = erase(session, { nowMs, forget: false });
  if (isRefusal(erased)) return erased;
  const change = erased.facts.length > 0 ? erased : begin(erased.session, nowMs);
  const { erasure, cascade: earlier } = change.session.attributes;
  const cascade = { erasure: erasure?.commit ?? 0, forget: forget || earlier?.forget === true, atMs: nowMs, actor };
  return record(change, { fact: 'cascade_begun', cascade });
}

/** `begun` is the session as that cascade found it. One that has been written or held since is not forgotten. */
export function finishCascade(session: Session, { nowMs, begun }: { nowMs: number; begun: Attributes }): Change {
  const { incarnation, cascade, erased, hold } = session.attributes;
  const same = cascade?.erasure === begun.cascade?.erasure && cascade?.forget === begun.cascade?.forget;
  if (!cascade || !same || incarnation !== begun.incarnation) return unchanged(session);
  return record(begin(session, nowMs), { fact: cascade.forget && erased && !hold ? 'forgotten' : 'cascade_done' });
}

/** `incarnation` and `commit` name the erasure whose bytes are gone. A later one is still pending. */
export function finishErasure(
  session: Session,
  command: { nowMs: number; incarnation: string; commit: number },
): Change {
  const { incarnation, erasure, redaction } = session.attributes;
  if (incarnation !== command.incarnation || erasure?.commit !== command.commit || erasure.done)
    return unchanged(session);
  const change = record(begin(session, command.nowMs), { fact: 'erasure_done' });
  const overtaken = redaction?.done === false && redaction.commit < erasure.commit;
  return overtaken ? record(change, { fact: 'redaction_done' }) : change;
}

export function setHold(session: Session | null, command: { nowMs: number; hold: Attributes['hold'] }): Decision {
  if (!session) return noSuchSession;
  if (session.attributes.hold?.reason === command.hold?.reason) return unchanged(session);
  return record(begin(session, command.nowMs), { fact: 'hold_changed', hold: command.hold });
}

export function prune(session: Session, command: { nowMs: number; boundary: PruneBoundary }): Change {
  const { attributes, counters } = session;
  const { seen, kept } = command.boundary;
  const throughSeq = kept ? kept.seq - 1 : seen.counters.lastSeq;
  // Appends after a kept event leave the boundary right, so a busy session can be pruned. Else the next sweep looks again.
  const stillRight =
    attributes.incarnation === seen.attributes.incarnation &&
    counters.generation === seen.counters.generation &&
    (kept !== null || counters.lastSeq === throughSeq);
  if (attributes.hold || !stillRight || throughSeq <= attributes.removed.throughSeq) return unchanged(session);
  // A prune drops messages without overwriting them, so it waits until a redaction has had them.
  if (attributes.redaction?.done === false) return unchanged(session);

  const change = begin(session, command.nowMs);
  // With the last event go all earlier commits, and this one's snapshot is the ledger.
  const firstCommit = kept?.firstCommit ?? change.session.counters.commit;
  const oldest = kept && { atMs: kept.atMs, generation: kept.generation, generationEndMs: kept.generationEndMs };
  return record(change, { fact: 'pruned', throughSeq, firstCommit, oldest });
}

/** When every event has expired, the state alone says where the prune ends. */
export function pruneIfAllExpired(
  session: Session,
  { nowMs, window }: { nowMs: number; window: RetentionWindow },
): Change {
  if (!visible(session) || expiry(session, window, nowMs) !== 'all') return unchanged(session);
  return prune(session, { nowMs, boundary: { seen: session, kept: null } });
}

/** Since when the session has been only a ledger entry, or null while something keeps it. */
export function ledgerSinceMs({ attributes, counters }: Session): number | null {
  const unfinished = attributes.erasure?.done === false || attributes.cascade || attributes.forkingAtMs !== null;
  if (attributes.hold || unfinished || attributes.removed.throughSeq < counters.lastSeq) return null;
  return Math.max(attributes.removed.atMs ?? counters.atMs, counters.leaseExpiresAtMs ?? 0);
}

export function forgetIfDue(session: Session, command: { nowMs: number; ledgerTtlDays: number }): Change {
  const sinceMs = ledgerSinceMs(session);
  if (sinceMs === null || sinceMs + command.ledgerTtlDays * DAY_MS > command.nowMs) return unchanged(session);
  return record(begin(session, command.nowMs), { fact: 'forgotten' });
}
