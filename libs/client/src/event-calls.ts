import type { Caller } from './caller';
import { badResponse } from './errors';
import { decodeObject, decodePage } from './event-codec';
import type { LargeData } from './large-data';
import { limits } from './limits';
import { afterPage } from './position';
import { randomKey } from './random-key';
import type {
  AppendOptions,
  AppendResult,
  DraftOptions,
  DraftReceipt,
  PageInfo,
  ReadQuery,
  SessionEvent,
} from './types/events';

/** The calls that carry users' data, which travels as the JSON text that it was given in. */
export class EventCalls {
  constructor(
    private readonly caller: Caller,
    private readonly largeData: LargeData,
  ) {}

  async page<List extends 'events' | 'messages'>(
    list: List,
    ref: string,
    { raw, largeData = true, ...query }: ReadQuery,
  ) {
    type Page = PageInfo & Record<List, SessionEvent[]>;
    const read = async (): Promise<[Page, SessionEvent[]]> => {
      const page = decodePage<Page>(await this.caller.text(`${list}.read`, { ...query, ref }), list, raw);
      return [page, page[list]];
    };
    const { principal, signal } = query;
    return largeData ? this.largeData.page(read, { ref, principal, signal, raw }) : (await read())[0];
  }

  async send(ref: string, events: string[], options: AppendOptions): Promise<AppendResult> {
    const fields = { ...options, ref, idempotency_key: options.idempotency_key ?? randomKey() };
    const append = (items: readonly string[]) => this.caller.text('events.append', fields, { name: 'events', items });
    const answer = decodeObject(await this.largeData.fitting(ref, events, options, append));
    if (typeof answer.last_seq !== 'number') throw badResponse('The answer does not acknowledge the append');
    return answer as unknown as AppendResult;
  }

  async sendChunks(ref: string, items: string[], options: DraftOptions): Promise<DraftReceipt> {
    const answer = decodeObject(await this.caller.text('draft.write', { ...options, ref }, { name: 'chunks', items }));
    if (typeof answer.next_index !== 'number') throw badResponse('The answer does not acknowledge the chunks');
    return answer as unknown as DraftReceipt;
  }
}

export async function* pagesOf<Raw extends boolean, Page extends PageInfo>(
  read: (query: ReadQuery<Raw>) => Promise<Page>,
  query: ReadQuery<Raw>,
): AsyncGenerator<Page, void> {
  // A cursor widens the default to all generations, which would lead a backward read into archived ones.
  const backFromTheEnd = query.order === 'desc' && !query.after && query.from_seq === undefined;
  const { limit = limits.pageItems, generation = backFromTheEnd ? 'current' : undefined } = query;
  query = { ...query, limit, generation };
  for (;;) {
    const page = await read(query);
    yield page;
    if (!page.has_more) return;
    query = afterPage(query, page);
  }
}
