import type { Span } from './availability';
import type { Cursor } from './cursor';
import type { Refusal, SeqRange } from './refusal';
import type { Session } from './session';

export type Order = 'asc' | 'desc';

/** The retained events that a read has still to go through. It is empty when `fromSeq` is past `toSeq`. */
export interface EventRange {
  readonly fromSeq: number;
  readonly toSeq: number;
}

/** Events that should have come next, and the place from which a reader goes on without them. */
export interface Gap {
  readonly missing: SeqRange;
  readonly resumeSeq: number;
}

export const historyLost: Refusal = {
  code: 'DATA_LOSS',
  detail: 'This position is in history that the log no longer has. Read again from the start.',
  missing: null,
  resume_cursor: null,
};

/** `storedNonce` is the nonce of the commit that holds the cursor's event today, or null if that was removed. */
export function isInHistory(cursor: Cursor, session: Session, storedNonce: number | null): boolean {
  if (cursor.incarnation !== session.attributes.incarnation || cursor.seq > session.counters.lastSeq) return false;
  return cursor.nonce === 0 || storedNonce === null || cursor.nonce === storedNonce;
}

/** `nextSeq` is the event that the reader needs next, or null when it starts with whatever is retained. */
export function resume(
  span: Span,
  goneThroughSeq: number,
  order: Order,
  nextSeq: number | null,
): { range: EventRange; gap: Gap | null } {
  const wanted = {
    fromSeq: order === 'asc' ? Math.max(span.fromSeq, nextSeq ?? 0) : span.fromSeq,
    toSeq: order === 'desc' ? Math.min(span.toSeq, nextSeq ?? Infinity) : span.toSeq,
  };
  const range = { fromSeq: Math.max(wanted.fromSeq, goneThroughSeq + 1), toSeq: wanted.toSeq };
  const missing = { from_seq: wanted.fromSeq, to_seq: Math.min(wanted.toSeq, goneThroughSeq) };

  // Going backwards, a reader meets the gap only once it has had every retained event.
  const comesNext = order === 'asc' || missing.to_seq === wanted.toSeq;
  if (nextSeq === null || missing.from_seq > missing.to_seq || !comesNext) return { range, gap: null };
  return { range, gap: { missing, resumeSeq: order === 'asc' ? missing.to_seq : missing.from_seq } };
}
