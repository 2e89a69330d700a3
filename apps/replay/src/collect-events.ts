import type { EventFilter } from '#contracts';
import { type EventRange, limits, type Order } from '#domain';
import { Diverged } from '#log';
import type { History } from '#projections';
import { matches, type RenderedEvent, rendererOf } from '#wire';

export interface Wanted {
  readonly order: Order;
  readonly filter: EventFilter | null;
  readonly limit: number;
  readonly mostBytes: number;
}

export interface Collected {
  readonly events: RenderedEvent[];
  /** The last event that was returned or left out, or null if there was none. */
  readonly passedSeq: number | null;
  readonly hasMore: boolean;
}

// What a filter may pass over for one page. Past either, the page ends early, and its cursor says how far it got.
const MOST_SCANNED_EVENTS = 200_000;
const MOST_SCANNED_BYTES = 32 * 1024 * 1024;

/** Takes one page's events from the front of the range, or from its back. */
export async function collectEvents(history: History, range: EventRange, wanted: Wanted): Promise<Collected> {
  const { order, filter, limit, mostBytes } = wanted;
  const [step, first, last] = order === 'asc' ? [1, range.fromSeq, range.toSeq] : [-1, range.toSeq, range.fromSeq];
  const length = range.toSeq - range.fromSeq + 1;
  const end = first + step * (Math.min(length, filter ? MOST_SCANNED_EVENTS : limit) - 1);
  const events: RenderedEvent[] = [];
  let next = first;
  let [pageBytes, scannedBytes] = [0, 0];
  const done = () => ({ events, passedSeq: next === first ? null : next - step, hasMore: (last - next) * step >= 0 });

  for (let fetch = filter ? 2 * limit : limit + limits.eventsPerRequest; (end - next) * step >= 0; fetch *= 2) {
    if (scannedBytes >= MOST_SCANNED_BYTES) break;
    const [fromSeq, toSeq] = [Math.min(next, end), Math.max(next, end)];
    const commits = await history.commits({
      fromSeq,
      toSeq,
      order,
      filter,
      events: Math.min(fetch, MOST_SCANNED_EVENTS),
      bytes: mostBytes,
    });
    if (commits.length === 0) {
      if (!filter) throw new Diverged();
      next = end + step;
    }

    for (const commit of commits) {
      const spans = commit.eventSpans();
      const render = rendererOf(history.key.sessionHash, history.session.attributes.incarnation, commit);
      const entry = order === 'asc' ? Math.max(next, commit.firstSeq) : Math.min(next, commit.counters.lastSeq);
      // Only a filter may pass over commits. Otherwise a hole is damage, and must never look like a complete page.
      if (!filter && entry !== next) throw new Diverged();
      scannedBytes += commit.bytes.length;

      for (next = entry; (end - next) * step >= 0; next += step) {
        const span = spans[next - commit.firstSeq];
        if (!span) break;
        if (filter && !matches(filter, commit, span)) continue;
        const event = render(next, span);
        pageBytes += event.length + 1;
        if (events.length === limit || (events.length > 0 && pageBytes > mostBytes)) return done();
        events.push(event);
      }
    }
  }
  return done();
}
