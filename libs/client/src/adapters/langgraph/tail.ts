import type { AppendResult, PageInfo, RawEvent } from '../../types/events';
import { cacheByClient } from '../shared/cache';
import { extendMirror } from '../shared/mirror';
import type { AdapterOptions } from '../shared/options';
import type { RawNewEvent } from '../shared/writing';
import { POOL_TYPES } from './messages/pool';
import { EVENT } from './records';

/** Its `cursor` is that of the end of its append. */
export type TailEvent = Pick<RawEvent, 'seq' | 'type' | 'role' | 'id' | 'raw' | 'cursor'>;

/**
 * What this client has last appended to a thread, with nobody's events in between. The thread may have gone on since. So
 * a tail leads only to an append on condition that it is still the end, or to a read once the server has said so.
 */
export interface Tail {
  /** `getToken` may give each caller that of another principal, whose thread has the same name. */
  readonly token: string;
  readonly sessionId: string;
  readonly generation: number;
  readonly seq: number;
  readonly cursor: string;
  /** The session had at least this many before the first of `events`. While it has no more, none of them is redacted. */
  readonly redactions: number;
  /** The last heads, checkpoints and values, oldest first. */
  readonly events: readonly TailEvent[];
}

const TYPES: readonly string[] = [EVENT.head, EVENT.checkpoint, EVENT.value];
const MOST_EVENTS = 64;
const MOST_CHARS = 1024 * 1024;

const charsOf = (events: readonly TailEvent[]) => events.reduce((sum, { raw }) => sum + raw.length, 0);
const cacheOf = cacheByClient<Tail>(({ events }) => charsOf(events));

export function lastOf<Event extends Pick<RawEvent, 'type' | 'id'>>(
  events: readonly Event[],
  type: string,
  id: string,
): Event | undefined {
  return events.filter((event) => event.id === id && event.type === type).at(-1);
}

/** One thread's place in its client's cache. */
export class TailCache {
  private readonly cache: ReturnType<typeof cacheOf>;
  private readonly key: string;

  constructor(
    private readonly options: AdapterOptions,
    private readonly ref: string,
  ) {
    this.cache = cacheOf(options.client);
    this.key = JSON.stringify([options.principal, ref]);
  }

  get(token: string): Tail | undefined {
    const tail = this.cache.get(this.key);
    return tail?.token === token ? tail : undefined;
  }

  drop(): void {
    this.cache.delete(this.key);
  }

  /** Each run begins with this, since an append's condition does not notice a redaction. */
  async keepIf<Found>(confirm: (tail: Tail) => Promise<Found | undefined>): Promise<Found | undefined> {
    const tail = this.cache.get(this.key);
    let found: Found | undefined;
    try {
      return (found = tail && (await confirm(tail)));
    } finally {
      if (!found) this.drop();
    }
  }

  /** Takes in an append: one that continues `tail`, or else one that began after `page` was read. */
  add(
    before: { token: string; tail: Tail | undefined; page: PageInfo | undefined },
    appended: readonly RawNewEvent[],
    { session_id: sessionId, generation, first_seq: firstSeq, last_seq: seq, cursor }: AppendResult,
  ): void {
    const { token, tail, page } = before;
    const added = appended.map(({ type, role, id, raw }, index) => ({
      seq: firstSeq + index,
      type,
      role,
      id,
      raw,
      cursor,
    }));
    if (tail) extendMirror(this.options, this.ref, POOL_TYPES, [tail.cursor, cursor], added);

    const events = [...(tail?.events ?? []), ...added.filter(({ type }) => TYPES.includes(type))].slice(-MOST_EVENTS);
    while (charsOf(events) > MOST_CHARS) events.shift();
    const redactions = tail?.redactions ?? (page?.session_id === sessionId ? page.redactions : 0);
    this.cache.set(this.key, { token, sessionId, generation, seq, cursor, redactions, events });
  }
}
