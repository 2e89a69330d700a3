import type { RetentionWindow, Session, SessionAddress } from '#domain';
import {
  type FeedFilter,
  type FeedRange,
  type FeedRow,
  type FeedSnapshot,
  type FoundCommit,
  STEPS,
  type WantedEvents,
} from '#projections';
import { type FeedCursor, rangesAhead } from './feed-cursor';
import { isShown, wantedEvents } from './visible-rows';

/** Of each shard, for one page. Past that a filtered page ends early, and its cursor says how far it got. */
const MOST_SCANNED_ROWS = 20_000;
/** With a filter by type, few of a commit's events may count. */
const MOST_SCANNED_EVENTS = 20_000;

export interface FeedQuery extends FeedFilter {
  readonly limit: number;
  readonly narrowed: boolean;
}

/** A row with all that is needed to show it. */
export interface FetchedRow {
  readonly row: FeedRow;
  /** Absent for a forgetting, and if there is nothing to show. */
  readonly session?: Session;
  readonly address?: SessionAddress;
  /** What its session holds is not known, until that has been mended or rebuilt. */
  readonly unsettled?: true;
  readonly events?: { readonly wanted: WantedEvents; commits: readonly FoundCommit[] };
}

export interface Fetched {
  readonly rows: FetchedRow[];
  /** What has been searched, if no more rows lie in it than these. */
  readonly exhausted: readonly FeedRange[] | null;
  /** The feed has rows beyond that. */
  readonly cutShort: boolean;
}

/** The rows that follow a cursor: one more than a page can take, if there are that many. */
export async function fetchRows(
  snapshot: FeedSnapshot,
  cursor: FeedCursor,
  query: FeedQuery,
  moment: { window: RetentionWindow; nowMs: number },
): Promise<Fetched> {
  const { limit } = query;
  const ahead = rangesAhead(cursor, snapshot.state);
  const horizons = query.narrowed ? await snapshot.horizons(ahead, MOST_SCANNED_ROWS) : [];
  const ranges = ahead.map((range, shard) => ({
    ...range,
    through: horizons.find((horizon) => horizon.shard === shard)?.position ?? range.through,
  }));
  const found = await snapshot.rows(ranges, query, limit + 1);
  const sessions = await snapshot.sessions(found.map(({ session_hash }) => session_hash));

  const rows: FetchedRow[] = [];
  let room = query.types ? MOST_SCANNED_EVENTS : limit;
  for (const row of found) {
    if (room < 0) break;
    const known = sessions.get(row.session_hash);
    const { session, address } = known ?? {};
    if (known && !session) rows.push({ row, address, unsettled: true });
    else if (!known || !session || !isShown(row, session, known)) rows.push({ row });
    else if (row.kind !== 'event') rows.push({ row, session, address });
    else {
      const place = cursor.places[row.shard];
      const passedSeq = place?.position === row.position && place.rank === row.rank - 1 ? place.seq : 0;
      const wanted = wantedEvents(row, session, { ...moment, passedSeq, limit });
      rows.push({ row, session, address, events: { wanted, commits: [] } });
      // Events that the window may hide take no room, or passing them would take a page for each commit.
      if (row.step === STEPS.forked || row.at >= wanted.cutoff) room -= wanted.to_seq - wanted.from_seq + 1;
    }
  }

  const withEvents = rows.flatMap(({ events }) => events ?? []);
  const commits = await snapshot.commits(
    withEvents.map(({ wanted }) => wanted),
    moment.window.unit === 'generation',
  );
  withEvents.forEach((events, index) => (events.commits = commits[index] ?? []));
  const isAll = found.length <= limit && rows.length === found.length;
  return { rows, exhausted: isAll ? ranges : null, cutShort: horizons.length > 0 };
}
