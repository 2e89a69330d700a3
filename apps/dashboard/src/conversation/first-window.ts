import type { EventPage, RawEvent, ReadQuery } from '#client';
import { BLOCK_EVENTS, blockStart, EMPTY_WINDOW, firstRetained, hasEarlier, withVerdict } from './event-window';

/** Events to load before one that is jumped to. */
const CONTEXT_EVENTS = 50;

/** The window around an event, or else at the end. `tail` is the session's last page, newest first. */
export async function firstWindow(read: (query: ReadQuery) => Promise<EventPage<RawEvent>>, seq: number | undefined) {
  const tail = await read({ order: 'desc' });
  const lastSeq = tail.events[0]?.seq ?? 0;
  const start = blockStart(Math.max(1, lastSeq - BLOCK_EVENTS));
  const events = tail.events.filter((event) => event.seq >= start).reverse();
  const window = withVerdict({ ...EMPTY_WINDOW, lastSeq, events }, tail);
  if (seq === undefined || seq >= (window.events[0]?.seq ?? 0) || !hasEarlier(window)) return { window, tail };

  const from = (wanted: number) => read({ from_seq: Math.max(firstRetained(tail), wanted) });
  let around = await from(blockStart(Math.max(1, seq - CONTEXT_EVENTS)));
  // Large events end a page early.
  if ((around.events.at(-1)?.seq ?? 0) < seq) around = await from(seq);
  return { window: withVerdict({ ...window, events: around.events }, around), tail };
}
