import type { PageInfo, RawEvent, SeqRange } from '#client';

/** Pages begin at multiples of this and no row spans two blocks, so a row keeps its key as pages come and go. */
export const BLOCK_EVENTS = 250;
export const PAGE_EVENTS = 2 * BLOCK_EVENTS;
export const MAX_WINDOW_EVENTS = 40 * BLOCK_EVENTS;
export const MAX_WINDOW_CHARS = 64 << 20;

/** The unbroken run of a session's events that is in memory, and what lies around it. */
export interface EventWindow {
  events: readonly RawEvent[];
  /** What retention or an erasure took from the session's start. */
  missing: SeqRange | null;
  reason: PageInfo['reason'];
  /** Where the erased part of `missing` ends. */
  erasedThroughSeq: number;
  /** The newest event known of, loaded or not. */
  lastSeq: number;
}

export const EMPTY_WINDOW: EventWindow = { events: [], missing: null, reason: null, erasedThroughSeq: 0, lastSeq: 0 };

export const blockStart = (seq: number) => seq - ((seq - 1) % BLOCK_EVENTS);
export const firstRetained = ({ missing }: Pick<EventWindow, 'missing'>) => (missing?.to_seq ?? 0) + 1;
export const hasEarlier = (window: EventWindow) => (window.events[0]?.seq ?? 0) > firstRetained(window);
export const hasLater = ({ events, lastSeq }: EventWindow) => (events.at(-1)?.seq ?? lastSeq) < lastSeq;

export const holds = ({ events }: EventWindow, seq: number) =>
  seq >= (events[0]?.seq ?? Infinity) && seq <= (events.at(-1)?.seq ?? 0);

/** How many of the events, counted from the first, the bounds allow. */
function fitting(events: readonly RawEvent[]): number {
  let chars = 0;
  const over = events.findIndex(
    ({ raw }, index) => index >= MAX_WINDOW_EVENTS || (chars += raw.length) > MAX_WINDOW_CHARS,
  );
  return over < 0 ? events.length : over;
}

/** Takes in what a page says is gone, so that nothing erased or expired stays on screen. */
export function withVerdict(
  window: EventWindow,
  { missing, reason, erased_through_seq = 0 }: Pick<PageInfo, 'missing' | 'reason' | 'erased_through_seq'>,
): EventWindow {
  const gone = missing?.to_seq ?? 0;
  return {
    events: window.events.filter(({ seq }) => seq > gone),
    missing,
    reason,
    erasedThroughSeq: erased_through_seq,
    lastSeq: Math.max(window.lastSeq, gone),
  };
}

export function withRedacted(window: EventWindow, seqs: readonly number[]): EventWindow {
  const redacted = new Set(seqs);
  const content = { data: null, raw: 'null', blobs: undefined, data_blob: undefined, redacted: true };
  return {
    ...window,
    events: window.events.map((event) => (redacted.has(event.seq) ? { ...event, ...content } : event)),
  };
}

/** Adds the events before the window, and lets go of the newest if it is full. */
export function withEarlier(window: EventWindow, earlier: readonly RawEvent[]): EventWindow {
  const first = window.events[0]?.seq ?? Infinity;
  const events = [...earlier.filter(({ seq }) => seq < first), ...window.events];
  return { ...window, events: events.slice(0, fitting(events)) };
}

/**
 * Adds those of the events that continue the window. When it is full, `keep` says which end stays: live events must not
 * push out what the reader has scrolled back to.
 */
export function withLater(window: EventWindow, later: readonly RawEvent[], keep: 'oldest' | 'newest'): EventWindow {
  const last = window.events.at(-1)?.seq;
  const fresh = later.filter(({ seq }) => seq > (last ?? 0));
  const lastSeq = Math.max(window.lastSeq, later.at(-1)?.seq ?? 0);
  if (last !== undefined && fresh[0]?.seq !== last + 1) return { ...window, lastSeq };
  const events = [...window.events, ...fresh];
  const kept =
    keep === 'oldest' ? events.slice(0, fitting(events)) : events.slice(events.length - fitting(events.toReversed()));
  return { ...window, events: kept, lastSeq };
}
