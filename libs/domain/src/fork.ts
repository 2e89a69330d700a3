import { digest } from './address';
import { type Change, type Decision, record, unchanged } from './change';
import { begin, replan } from './deadlines';
import { eventsGone, type Excerpt } from './excerpt';
import { SECOND_MS } from './limits';
import { redactionsOf } from './redaction';
import { isRefusal, type Refusal } from './refusal';
import type { EventRange } from './resume';
import { type Session, visible } from './session';
import { type Moment, open, type Origin, type RequestedSettings } from './settings';

export interface ForkRequest {
  readonly ref: string;
  readonly through_seq?: number;
  readonly create?: RequestedSettings;
}

export interface BeginFork extends Moment, Origin {
  readonly request: ForkRequest;
  readonly source: Session;
  readonly excerpt: Excerpt;
  /** The time of the first event to copy. A session's time never goes backwards, so the fork's begins there. */
  readonly firstAtMs: number;
}

/** How often a fork that is being copied says so, and after how long without that it counts as given up. */
const SIGN_OF_LIFE_MS = 10 * SECOND_MS;
export const FORK_ABANDONED_MS = 3 * SIGN_OF_LIFE_MS;

export const beingForked: Refusal = {
  code: 'UNAVAILABLE',
  detail: 'A fork is being made under this ref. Nothing was done.',
};

const taken: Refusal = { code: 'ALREADY_EXISTS', detail: 'There is a session with the ref that "to" names.' };

function digestOf({ title, labels, reset, start_known, parent }: RequestedSettings = {}): string {
  const sorted = (members?: object) => members && Object.entries(members).sort(([a], [b]) => (a < b ? -1 : 1));
  return digest(JSON.stringify({ title, labels: sorted(labels), reset: sorted(reset), start_known, parent }));
}

/** A target that exists is accepted only if the same request has made it, or is making it. */
export function rejoinFork(target: Session, { ref, through_seq, create }: ForkRequest): Decision {
  const { fork } = target.attributes;
  const sameEnd = through_seq === undefined ? fork?.toEnd : through_seq === fork?.throughSeq;
  return fork?.ref === ref && sameEnd && fork.settings === digestOf(create) ? unchanged(target) : taken;
}

export function beginFork(command: BeginFork): Decision {
  const { request, source, excerpt } = command;
  const { create = {} } = request;
  if (excerpt.keptFromSeq > excerpt.fromSeq && create.start_known !== false) {
    return eventsGone(excerpt.fromSeq, excerpt.keptFromSeq - 1, 'Set create.start_known to false to fork the rest.');
  }
  const { title, labels, reset, startKnown, incarnation } = source.attributes;
  // A beginning that the source never had is not in the fork either.
  const start_known = (create.start_known ?? true) && (startKnown || excerpt.generation > 1);
  const settings = { title, labels, reset, ...create, start_known };
  // The tenant may have tightened its limits since the source got its overrides.
  const opened = open(null, { ...command, nowMs: command.firstAtMs }, settings, create.reset ? 'create.reset' : null);
  if (isRefusal(opened)) return opened;

  const origin = {
    ...{ ref: request.ref, incarnation, fromSeq: excerpt.keptFromSeq, throughSeq: excerpt.through.seq },
    ...{ toEnd: request.through_seq === undefined, settings: digestOf(create), redactions: redactionsOf(source) },
  };
  return record(opened, { fact: 'fork_begun', origin, atMs: command.nowMs });
}

/** The source's events that half a fork still lacks. */
export function rangeToCopy({ attributes: { fork }, counters }: Session): EventRange {
  return { fromSeq: (fork?.fromSeq ?? 1) + counters.lastSeq, toSeq: fork?.throughSeq ?? 0 };
}

/** What has been erased or redacted since must not come back in a fork, though all of it was copied before. */
export function canFinishFrom(source: Session, { attributes: { fork } }: Session): boolean {
  const { attributes, counters } = source;
  if (fork?.incarnation !== attributes.incarnation || fork.redactions !== redactionsOf(source)) return false;
  return attributes.removed.erasedThroughSeq < fork.fromSeq && fork.throughSeq <= counters.lastSeq;
}

interface CopyIntoFork {
  readonly nowMs: number;
  readonly atMs: number;
  readonly count: number;
  /** How many of them are redacted. */
  readonly redacted: number;
  readonly nonce: number;
}

/** Adds the events of one of the source's commits, under that commit's time. */
export function copyIntoFork(target: Session, { nowMs, atMs, count, redacted, nonce }: CopyIntoFork): Change {
  const { oldest, forkingAtMs } = target.attributes;
  let change = begin(target, atMs);
  if (!oldest) change = record(change, { fact: 'history_began' });
  if (nowMs - (forkingAtMs ?? 0) >= SIGN_OF_LIFE_MS) change = record(change, { fact: 'fork_continued', atMs: nowMs });
  if (redacted > 0) change = record(change, { fact: 'redactions_copied', events: redacted });
  return record(change, { fact: 'appended', count, active: false, nonce });
}

/** Makes the fork visible, and starts its reset clocks. */
export function finishFork(target: Session, { nowMs, resetPolicy }: Moment): Change {
  return replan(record(begin(target, nowMs), { fact: 'fork_finished' }), resetPolicy);
}

/** Changes nothing once the fork is finished. */
export function abandonFork(target: Session, nowMs: number): Change {
  return visible(target) ? unchanged(target) : record(begin(target, nowMs), { fact: 'forgotten' });
}
