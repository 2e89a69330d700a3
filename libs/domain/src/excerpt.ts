import { invalid, type Refusal } from './refusal';
import type { Place, Session } from './session';

/** What a fork or a share takes of a session: one generation, from its start through one event. */
export interface Excerpt {
  readonly generation: number;
  /** Where the generation starts, and the first of its events that can still be read. */
  readonly fromSeq: number;
  readonly keptFromSeq: number;
  readonly through: Place;
}

/** The event that an excerpt is to end with, provided that it can be read. */
export function endOfExcerpt(
  { counters: { lastSeq } }: Session,
  goneThroughSeq: number,
  throughSeq = lastSeq,
): { seq: number } | Refusal {
  if (lastSeq === 0) return invalid('The session has no events yet.');
  if (throughSeq > lastSeq) return invalid(`through_seq is ${throughSeq}, but the session's last_seq is ${lastSeq}.`);
  return throughSeq > goneThroughSeq ? { seq: throughSeq } : eventsGone(1, goneThroughSeq);
}

export function eventsGone(from_seq: number, to_seq: number, advice = ''): Refusal {
  const detail = `Events ${from_seq} to ${to_seq} are gone. ${advice}`.trim();
  return { code: 'DATA_LOSS', detail, missing: { from_seq, to_seq }, resume_cursor: null };
}
