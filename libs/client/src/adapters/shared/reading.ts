import { badResponse, isSessionlogError } from '../../errors';
import { limits } from '../../limits';
import type { EventPage, PageInfo, RawEvent, ReadQuery } from '../../types/events';
import { HistoryError } from './history-error';
import type { AdapterOptions } from './options';
import { RedactedMeanwhile } from './redaction';
import { assertWhole } from './wholeness';

export type Query = Pick<ReadQuery, 'after' | 'from_seq' | 'type' | 'id' | 'limit' | 'order' | 'largeData'>;

/** The reads of one operation. They all see the same generation of the session, the current one, or throw. */
export class Reading {
  /** Of all the events that it has read. */
  highestSeq = 0;
  /** The page that came last. */
  last: PageInfo | undefined;
  private first: EventPage<RawEvent> | undefined;

  constructor(
    private readonly options: AdapterOptions,
    readonly ref: string,
  ) {}

  /** The generation that was read. Undefined for a session that does not exist. */
  get generation(): number | undefined {
    return this.first?.generation ?? undefined;
  }

  /** Undefined before the first read. */
  get sessionId(): string | null | undefined {
    return this.first?.session_id;
  }

  /** How many events had ever been redacted at the first read. */
  get redactions(): number {
    return this.first?.redactions ?? 0;
  }

  /**
   * Throws a `HistoryError` unless the history is whole, and has had no redaction since the first read. `limit` is how
   * many events the caller expects to need.
   */
  async *events(query: Query): AsyncGenerator<RawEvent, void> {
    for await (const page of this.pages(query)) {
      assertWhole(page);
      if (page.redactions !== this.first?.redactions) throw new RedactedMeanwhile(this.ref);
      yield* page.events;
    }
  }

  async latest(filter: Pick<Query, 'type' | 'id'>): Promise<RawEvent | undefined> {
    for await (const event of this.events({ ...filter, order: 'desc', limit: 1 })) return event;
    return undefined;
  }

  /** Whatever is retained, whole or not. */
  async page({ limit = limits.pageItems, ...query }: Query): Promise<EventPage<RawEvent>> {
    const { client, principal } = this.options;
    const page = await client
      .read(this.ref, {
        ...query,
        limit: Math.min(limit, limits.pageItems),
        principal,
        generation: 'current',
        raw: true,
      })
      .catch((error: unknown) => {
        if (!isSessionlogError(error, 'DATA_LOSS')) throw error;
        const fault = error.problem.missing ? 'partial' : 'changed';
        throw new HistoryError(this.ref, fault, 'events went while it was being read', { cause: error });
      });
    if (page.ref !== this.ref)
      throw badResponse(`The answer is not about ${JSON.stringify(this.ref)}. Does a proxy decode %2F?`);
    this.first ??= page;
    if (page.session_id !== this.first.session_id) {
      throw new HistoryError(this.ref, 'changed', 'it was reset or deleted while it was being read');
    }
    this.last = page;
    for (const { seq } of page.events) this.highestSeq = Math.max(this.highestSeq, seq);
    return page;
  }

  /** `page`, and those after it. A full one is followed by one twice as long. */
  async *pages({ limit = limits.pageItems, ...query }: Query): AsyncGenerator<EventPage<RawEvent>, void> {
    for (;;) {
      const page = await this.page({ ...query, limit });
      yield page;
      if (!page.has_more) return;
      query = { ...query, after: page.next_cursor, from_seq: undefined };
      if (page.events.length === limit) limit *= 2;
    }
  }

  /** `latest`, for a writer: a damaged history is no reason to drop what comes next. */
  async latestRetained(filter: Pick<Query, 'type' | 'id' | 'largeData'>): Promise<RawEvent | undefined> {
    for await (const { events } of this.pages({ ...filter, order: 'desc', limit: 1 })) {
      if (events[0]) return events[0];
    }
    return undefined;
  }
}
