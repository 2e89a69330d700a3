import { evolve, type Fact } from './facts';
import type { Refusal } from './refusal';
import type { LeaseEndReason, ResetReason, Session } from './session';

/** One commit in the making: the facts so far, and the session after them. */
export interface Change {
  readonly session: Session;
  readonly facts: readonly Fact[];
}

export type Decision = Change | Refusal;

/** Accepted, with nothing to commit. */
export function unchanged(session: Session): Change {
  return { session, facts: [] };
}

export function record(change: Change, fact: Fact): Change {
  return { session: evolve(change.session, fact), facts: [...change.facts, fact] };
}

export function endLease(change: Change, cause: LeaseEndReason, endedAtMs = change.session.counters.atMs): Change {
  const { lease } = change.session.attributes;
  if (!lease) return change;
  const { epoch, holder, acquiredAtMs, stopByMs } = lease;
  const reason = stopByMs !== undefined && (cause === 'released' || cause === 'expired') ? 'stopped' : cause;
  return record(change, { fact: 'lease_ended', ended: { epoch, holder, acquiredAtMs, endedAtMs, reason } });
}

/** Archives the current generation, and ends its lease with it. */
export function roll(
  change: Change,
  reason: ResetReason,
  keepBindings: boolean,
  endedAtMs = change.session.counters.atMs,
): Change {
  const { attributes, counters } = change.session;
  const ended = {
    generation: counters.generation,
    firstSeq: attributes.generationStart.firstSeq,
    lastSeq: counters.lastSeq,
    startedAtMs: attributes.generationStart.atMs,
    endedAtMs,
    reason,
  };
  const unleased = endLease(change, reason === 'erased' ? 'erased' : 'reset', endedAtMs);
  return record(unleased, { fact: 'rolled', ended, keepBindings });
}
