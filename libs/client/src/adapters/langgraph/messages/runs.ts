import { HistoryError } from '../../shared/history-error';
import type { Run } from '../records';
import type { Entry } from './entries';
import type { Pool } from './pool';

/** A list with more is stored as an event. Later ones then take long runs from it, whatever edits have cut it up. */
export const MAX_RUNS = 6;
/** Enough for a few channels or branches that are edited in turns. */
const RECENT_LISTS = 8;

interface StoredList {
  readonly key: string;
  readonly entries: readonly Entry[];
  readonly offsets: ReadonlyMap<Entry, number>;
}

/** Few runs that make up `list`. */
export function runsFor(pool: Pool, list: readonly Entry[]): Run[] {
  const direct = cover(pool, list, []);
  return direct.length <= MAX_RUNS ? direct : cover(pool, list, recentLists(pool));
}

/** Takes the longest run at each place. */
function cover(pool: Pool, list: readonly Entry[], sources: readonly StoredList[]): Run[] {
  const runs: Run[] = [];
  for (let start = 0, first = list[0]; first; first = list[start]) {
    const { key } = first;
    const matching = (at: (place: number) => Entry | undefined) => {
      let count = 0;
      while (start + count < list.length && list[start + count] === at(count)) count++;
      return count;
    };
    let best: Run = [key, matching((place) => pool.after(key, place))];
    for (const source of sources) {
      const offset = source.offsets.get(first) ?? NaN;
      const count = matching((place) => source.entries[offset + place]);
      if (count > best[1]) best = [source.key, count, offset];
    }
    runs.push(best);
    start += best[1];
  }
  return runs;
}

function recentLists(pool: Pool): StoredList[] {
  return [...pool.lists.keys()].slice(-RECENT_LISTS).flatMap((key) => {
    try {
      const entries = pool.expand(pool.runsOf(key));
      return { key, entries, offsets: new Map(entries.map((entry, offset) => [entry, offset])) };
    } catch (error) {
      // One that is redacted, or whose start is gone, is no reason to drop what comes next.
      if (error instanceof HistoryError) return [];
      throw error;
    }
  });
}
