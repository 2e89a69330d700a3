import { LRUCache } from 'lru-cache';
import type { SessionlogClient } from '../../client';
import { isSessionlogError } from '../../errors';

const CACHE_CHARS = 64 * 1024 * 1024;
const ENTRY_OVERHEAD_CHARS = 1_000;

/** Gives each client a bounded cache. Not each adapter: a server commonly makes a new one for every request. */
export function cacheByClient<Entry extends object>(
  charsOf: (entry: Entry) => number,
): (client: SessionlogClient) => LRUCache<string, Entry> {
  const caches = new WeakMap<SessionlogClient, LRUCache<string, Entry>>();
  // An entry larger than the cache fills it, since leaving it out would download it on every turn.
  const sizeCalculation = (entry: Entry) => Math.min(charsOf(entry) + ENTRY_OVERHEAD_CHARS, CACHE_CHARS);
  return (client) => {
    const cache = caches.get(client) ?? new LRUCache<string, Entry>({ maxSize: CACHE_CHARS, sizeCalculation });
    caches.set(client, cache);
    return cache;
  };
}

/** Whether a cached cursor was refused: its history is gone, or `getToken` now speaks for another principal. */
export function isStaleCursor(error: unknown): boolean {
  return isSessionlogError(error, 'DATA_LOSS', 'PERMISSION_DENIED');
}
