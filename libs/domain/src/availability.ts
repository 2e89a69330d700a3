import type { RetentionWindow } from './grace';
import { DAY_MS } from './limits';
import type { SeqRange } from './refusal';
import type { Attributes, Session } from './session';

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

/** The time from which the session's oldest events count as old: that of the event, or of its generation's last. */
export function oldestAgeMs(
  { attributes: { oldest }, counters }: Session,
  unit: RetentionWindow['unit'],
): number | null {
  return oldest && (unit === 'event' ? oldest.atMs : (oldest.generationEndMs ?? counters.lastEventAtMs));
}

/** How much of what is still stored lies outside the window. Only for `some` must the history say where that ends. */
export function expiry(session: Session, window: RetentionWindow, nowMs: number): 'none' | 'some' | 'all' {
  const cutoff = cutoffMs(window, nowMs);
  const oldestMs = oldestAgeMs(session, window.unit);
  if (session.attributes.hold || cutoff === null || oldestMs === null || oldestMs >= cutoff) return 'none';
  return (session.counters.lastEventAtMs ?? 0) < cutoff ? 'all' : 'some';
}

/** Of all generations together. */
export function overallAvailability(session: Session, window: RetentionWindow, nowMs: number) {
  const { attributes, counters } = session;
  const expired = expiry(session, window, nowMs);
  if (expired === 'some') return 'partial';
  const span = { fromSeq: 1, toSeq: counters.lastSeq, includesFirstGeneration: true };
  return availabilityOf(attributes, span, expired === 'all' ? counters.lastSeq : attributes.removed.throughSeq)
    .availability;
}

/** `goneThroughSeq` covers what is recorded as removed, and what the window hides though it is still stored. */
export function availabilityOf(attributes: Attributes, span: Span, goneThroughSeq: number): Availability {
  const missing = { from_seq: span.fromSeq, to_seq: Math.min(span.toSeq, goneThroughSeq) };
  if (missing.from_seq <= missing.to_seq) {
    return {
      availability: missing.to_seq === span.toSeq ? 'aged_out' : 'partial',
      reason: missing.from_seq <= attributes.removed.erasedThroughSeq ? 'erased' : 'outside_retention_window',
      missing,
    };
  }
  return span.includesFirstGeneration && !attributes.startKnown
    ? { availability: 'partial', reason: 'start_unknown', missing: null }
    : { availability: 'retained', reason: null, missing: null };
}

/**
 * Whether a read would give an event that is not recorded as removed. In one case only the history could tell: the
 * event's time is outside the window, and its generation has ended since. It then counts as hidden.
 */
export function isSurelyKept(
  session: Session,
  event: { readonly seq: number; readonly atMs: number },
  window: RetentionWindow,
  nowMs: number,
): boolean {
  const expired = expiry(session, window, nowMs);
  if (expired !== 'some') return expired === 'none';
  const inCurrent = event.seq >= session.attributes.generationStart.firstSeq;
  return event.atMs >= (cutoffMs(window, nowMs) ?? 0) || (window.unit === 'generation' && inCurrent);
}
