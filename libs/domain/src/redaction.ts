import { type Change, type Decision, record, unchanged } from './change';
import { begin } from './deadlines';
import type { Fact, RedactedFact } from './facts';
import { invalid, noSuchSession, type Refusal } from './refusal';
import { onHold } from './removal';
import type { Session } from './session';

export const redactionsOf = ({ attributes }: Session) => attributes.redaction?.events ?? 0;

export const isRedacted = (fact: Fact): fact is RedactedFact => fact.fact === 'redacted';

/** Why these events cannot be redacted, if there is a reason. One that is gone already is none. */
export function refuseRedaction(session: Session | null, seqs: readonly number[]): Refusal | null {
  if (!session) return noSuchSession;
  if (session.attributes.hold) return onHold;
  const { lastSeq } = session.counters;
  const unwritten = seqs.find((seq) => seq > lastSeq);
  return unwritten ? invalid(`seqs has ${unwritten}, but the session's last_seq is ${lastSeq}.`) : null;
}

/** `found` is what the session's history, as of this very state, says that the redaction changes. */
export function redact(session: Session, command: { nowMs: number; found: Omit<RedactedFact, 'fact'> }): Decision {
  const { seqs, replaced } = command.found;
  if (seqs.length === 0) return unchanged(session);
  return refuseRedaction(session, seqs) ?? record(begin(session, command.nowMs), { fact: 'redacted', seqs, replaced });
}

/** The bytes of all that was recorded through `commit` are gone. A later redaction is still pending. */
export function finishRedaction(
  session: Session,
  command: { nowMs: number; incarnation: string; commit: number },
): Change {
  const { incarnation, redaction } = session.attributes;
  if (incarnation !== command.incarnation || !redaction || redaction.done || redaction.commit > command.commit)
    return unchanged(session);
  return record(begin(session, command.nowMs), { fact: 'redaction_done' });
}
