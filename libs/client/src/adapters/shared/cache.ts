import { LRUCache } from 'lru-cache';
import type { SessionlogClient } from '../../client';
import { isSessionlogError } from '../../errors';
import { HistoryError } from './history-error';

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

/** A `catch` for reading on from a cached cursor, whose history may be gone, or another principal's than `getToken`'s. */
export function unlessStale(error: unknown): undefined {
  if (error instanceof HistoryError || isSessionlogError(error, 'PERMISSION_DENIED')) return undefined;
  throw error;
}
