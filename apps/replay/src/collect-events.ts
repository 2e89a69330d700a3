import type { EventFilter } from '#contracts';
import { type EventRange, limits, type Order } from '#domain';
import { Diverged } from '#log';
import type { CommitQuery, History } from '#projections';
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

const scanOf = ({ filter, limit }: Wanted) => (filter ? MOST_SCANNED_EVENTS : limit);

/** Each further query of a page takes twice as much. A filter needs one event more, to tell whether there are more. */
function queryOf({ fromSeq, toSeq }: EventRange, { order, filter, limit, mostBytes }: Wanted, times = 1): CommitQuery {
  const [commits, events] = filter ? [limit + 1, 2 * limit] : [limit, limit + limits.eventsPerRequest];
  const bounded = (count: number) => Math.min(times * count, MOST_SCANNED_EVENTS);
  return { fromSeq, toSeq, order, filter, commits: bounded(commits), events: bounded(events), bytes: mostBytes };
}

/** What `collectEvents` will ask first, unless a reset or a removal has moved the start. Null is the session's own end. */
export function likelyQuery(nextSeq: number | null, wanted: Wanted): CommitQuery {
  const further = scanOf(wanted) - 1;
  if (wanted.order === 'asc') return queryOf({ fromSeq: nextSeq ?? 1, toSeq: (nextSeq ?? 1) + further }, wanted);
  const toSeq = nextSeq ?? Number.MAX_SAFE_INTEGER;
  return queryOf({ fromSeq: toSeq - further, toSeq }, wanted);
}

/** Takes one page's events from the front of the range, or from its back. */
export async function collectEvents(history: History, range: EventRange, wanted: Wanted): Promise<Collected> {
  const { order, filter, limit, mostBytes } = wanted;
  const [step, first, last] = order === 'asc' ? [1, range.fromSeq, range.toSeq] : [-1, range.toSeq, range.fromSeq];
  const length = range.toSeq - range.fromSeq + 1;
  const end = first + step * (Math.min(length, scanOf(wanted)) - 1);
  const events: RenderedEvent[] = [];
  let next = first;
  let [pageBytes, scannedBytes] = [0, 0];
  const done = () => ({ events, passedSeq: next === first ? null : next - step, hasMore: (last - next) * step >= 0 });

  for (let times = 1; (end - next) * step >= 0; times *= 2) {
    if (scannedBytes >= MOST_SCANNED_BYTES) break;
    const rest = { fromSeq: Math.min(next, end), toSeq: Math.max(next, end) };
    const commits = await history.commits(queryOf(rest, wanted, times));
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
