import type { EventQuery, PageInfo } from './types/events';

/**
 * The query for the next page. Each request resolves `current` anew, so repeating it after a reset would pass over the
 * rest of the generation that was being read, and nothing would say so.
 */
export function afterPage<Query extends EventQuery>(query: Query, page: PageInfo): Query {
  const generation = query.generation === 'current' ? (page.generation ?? undefined) : query.generation;
  return { ...query, generation, after: page.next_cursor, from_seq: undefined };
}

/** The query of a follower, which goes on across resets. With no cursor it waits for a session, and is owed all of it. */
export function followingAfter<Query extends EventQuery>(query: Query, cursor: string | null): Query {
  const generation = query.generation === 'current' ? undefined : query.generation;
  return { ...query, generation, after: cursor, from_seq: cursor ? undefined : (query.from_seq ?? 1) };
}

/** The last event that the page reports as missing, or 0. Only the earliest events can be. */
export function goneThrough({ missing }: PageInfo): number {
  return missing?.to_seq ?? 0;
}
