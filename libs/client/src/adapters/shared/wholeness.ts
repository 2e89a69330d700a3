import type { PageInfo } from '../../types/events';
import { HistoryError } from './history-error';

/** Throws unless the current generation, which `page` was read from, is all of the conversation. */
export function assertWhole(page: PageInfo): void {
  const { ref, availability, reason, missing, last_reset: lastReset } = page;
  if (availability === 'unknown' && reason === 'session_not_found') return;
  if (availability === 'partial' || availability === 'aged_out') {
    const what = missing ? `events ${missing.from_seq} to ${missing.to_seq} are gone` : 'its start is missing';
    throw new HistoryError(ref, availability, `${what} (${reason})`);
  }
  if (availability !== 'retained') {
    throw new HistoryError(ref, 'unreadable', `its availability is ${availability} (${reason})`);
  }
  if (lastReset && lastReset !== 'manual' && lastReset !== 'erased') {
    throw new HistoryError(ref, 'timed_reset', `a timed reset (${lastReset}) archived its start`);
  }
}
