import { isSessionlogError, type EventPage, type RawEvent, type ReadQuery, type SessionlogClient } from '#client';

/**
 * Pages forward, and goes on past events that age out meanwhile.
 * Nothing is hidden by that: the pages that follow report them as `missing`.
 */
export async function* retainedPages(
  client: SessionlogClient,
  ref: string,
  query: Pick<ReadQuery, 'generation' | 'from_seq' | 'after'>,
): AsyncGenerator<EventPage<RawEvent>> {
  try {
    yield* client.pages(ref, { ...query, raw: true });
  } catch (error) {
    if (!isSessionlogError(error, 'DATA_LOSS') || !error.problem.resume_cursor) throw error;
    // No page would tell of an event whose large data is lost.
    if (isSessionlogError(error.cause, 'DATA_LOSS')) throw error;
    yield* retainedPages(client, ref, { generation: query.generation, after: error.problem.resume_cursor });
  }
}
