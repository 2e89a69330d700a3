import { digest, sessionIdOf } from './address';
import { asOf } from './deadlines';
import type { Refusal } from './refusal';
import type { Attributes, Session } from './session';

/** What a caller saw of a session, and takes to be true still. */
export interface Preconditions {
  readonly if_session_id?: string;
  readonly if_last_seq?: number;
  readonly if_epoch?: number;
  readonly if_hold?: string;
}

export const NO_HOLD = 'none';

export const stateChanged = (what: string): Refusal => ({ code: 'STATE_CHANGED', detail: `${what} Nothing was done.` });

/** Stands for the hold in a URL, where its reason must not. */
export function holdIdOf({ hold, salt }: Attributes): string | null {
  return hold && digest('hold', salt, hold.reason);
}

export function hasPreconditions({ if_session_id, if_last_seq, if_epoch, if_hold }: Preconditions): boolean {
  return (if_session_id ?? if_last_seq ?? if_epoch ?? if_hold) !== undefined;
}

/** That there is no session is left to the operation's own rule to say. */
export function refuseChanged(stored: Session | null, given: Preconditions, nowMs: number): Refusal | null {
  if (!stored) return null;
  const { attributes, counters } = asOf(stored, nowMs);
  const differs = <Value>(seen: Value | undefined, now: Value) => seen !== undefined && seen !== now;

  if (differs(given.if_session_id, sessionIdOf(attributes.incarnation, counters.generation)))
    return stateChanged('The session has been reset, erased or replaced.');
  if (differs(given.if_last_seq, counters.lastSeq))
    return stateChanged(`The session's last_seq is now ${counters.lastSeq}.`);
  if (attributes.lease && differs(given.if_epoch, attributes.lease.epoch))
    return stateChanged('Another run has begun.');
  if (differs(given.if_hold, holdIdOf(attributes) ?? NO_HOLD))
    return stateChanged(attributes.hold ? 'The session has another legal hold.' : 'The legal hold has been lifted.');
  return null;
}
