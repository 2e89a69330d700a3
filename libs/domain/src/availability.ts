import type { RetentionWindow } from './grace';
import { DAY_MS } from './limits';
import type { Profile, SeqRange } from './session';

/** The events of the generations that a reader asked for. It is empty when `toSeq` is `fromSeq - 1`. */
export interface Span {
  readonly fromSeq: number;
  readonly toSeq: number;
  readonly includesFirstGeneration: boolean;
}

export interface Availability {
  readonly availability: 'retained' | 'partial' | 'aged_out';
  readonly reason: 'outside_retention_window' | 'erased' | 'start_unknown' | null;
  readonly missing: SeqRange | null;
}

/** Events from before this instant are outside the window. Null when all are inside. */
export function cutoffMs({ message_ttl_days: days }: RetentionWindow, nowMs: number): number | null {
  return days === null ? null : Math.max(0, Math.floor(nowMs - days * DAY_MS));
}

/** `goneThroughSeq` covers what is recorded as removed, and what the window hides though it is still stored. */
export function availabilityOf(profile: Profile, span: Span, goneThroughSeq: number): Availability {
  const missing = { from_seq: span.fromSeq, to_seq: Math.min(span.toSeq, goneThroughSeq) };
  if (missing.from_seq <= missing.to_seq) {
    return {
      availability: missing.to_seq === span.toSeq ? 'aged_out' : 'partial',
      reason: missing.from_seq <= profile.removed.erasedThroughSeq ? 'erased' : 'outside_retention_window',
      missing,
    };
  }
  return span.includesFirstGeneration && !profile.startKnown
    ? { availability: 'partial', reason: 'start_unknown', missing: null }
    : { availability: 'retained', reason: null, missing: null };
}
