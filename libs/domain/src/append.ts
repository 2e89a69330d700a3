import { type Change, type Decision, endLease, record } from './change';
import { replan } from './deadlines';
import { classify, type NewEvent, type Outline } from './fence';
import { extendLease, leaseHeld } from './lease';
import type { ResetPolicy } from './policy';
import { isRefusal } from './refusal';
import { reopen } from './settings';

export interface Append {
  readonly events: readonly NewEvent[];
  readonly outline: Outline;
  readonly lease?: string;
  readonly expectedSeq?: number;
  readonly expectedGeneration?: number;
}

/** Adds a batch to an open commit, which may hold the batches of other requests already. */
export function append(change: Change, command: Append, resetPolicy: ResetPolicy, nonce: number): Decision {
  const active = command.events.some((event) => !event.system);
  const planned = replan(reopen(change), resetPolicy, active);
  const admitted =
    command.lease === undefined ? passFence(planned, command, resetPolicy) : extendLease(planned, command.lease);
  if (isRefusal(admitted)) return admitted;

  const { lastSeq, generation } = admitted.session.counters;
  const { expectedGeneration = generation, expectedSeq = lastSeq } = command;
  if (expectedGeneration !== generation || expectedSeq !== lastSeq) {
    const detail =
      expectedGeneration === generation
        ? `expected_seq is ${expectedSeq}, but the session's last_seq is ${lastSeq}.`
        : `expected_generation is ${expectedGeneration}, but the session's generation is ${generation}.`;
    return { code: 'SEQ_CONFLICT', detail, last_seq: lastSeq, generation };
  }

  const begun = admitted.session.attributes.oldest ? admitted : record(admitted, { fact: 'history_began' });
  const appended = record(begun, { fact: 'appended', count: command.events.length, active, nonce });
  const startsClock = active && admitted.session.counters.firstActiveAtMs === null;
  return startsClock ? replan(appended, resetPolicy) : appended;
}

/** An append without the lease. */
function passFence(change: Change, { events, outline }: Append, resetPolicy: ResetPolicy): Decision {
  const { lease } = change.session.attributes;
  if (!lease) return change;

  const intrusion = classify(events, outline);
  if (intrusion === 'system') return change;
  if (intrusion !== 'user_turn' && lease.exclusive) return leaseHeld(change.session, lease);
  if (intrusion === 'runner_entries') return change;
  // A reset that the lease was postponing happens first, or it would archive the turn that has just arrived.
  return replan(endLease(change, intrusion), resetPolicy, true);
}
