import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import type { PageInfo } from '../../types/events';
import { HistoryError } from '../shared/history-error';
import { type Mirror, mirrorAt } from '../shared/mirror';
import type { AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import type { RawNewEvent } from '../shared/writing';
import { Pool, POOL_TYPES } from './messages/pool';
import { PoolWriter } from './messages/pool-writer';
import { EVENT, headOf, idOf } from './records';
import { lastOf, type Tail } from './tail';
import { ThreadReader } from './thread-reader';

/** A `put` or a `putWrites`. */
export interface Call {
  readonly hasMessages: boolean;
  /** It builds on no checkpoint, so no read need have come before it. */
  readonly startsAfresh?: boolean;
  /** It may be asked again. There is a pool if the call has messages. */
  readonly eventsOf: (
    pool: PoolWriter | undefined,
    greatestId: (ns: string) => Promise<string | undefined>,
  ) => Promise<RawNewEvent[]>;
}

/** The writer that has just a mirror's messages. To index them again at each step took a tenth of a turn's CPU. */
const idleWriters = new WeakMap<Mirror, PoolWriter>();

/** The events of calls that follow each other. It asks the server only for what `tail` does not say. */
export class Batch {
  /** One that it has had to read. */
  page: PageInfo | undefined;
  private pool: PoolWriter | undefined;
  private isPoolOfTail = false;
  private records: RawNewEvent[] = [];

  constructor(
    private readonly options: AdapterOptions,
    private readonly ref: string,
    private readonly serde: SerializerProtocol,
    private readonly tail: Tail | undefined,
  ) {}

  get events(): RawNewEvent[] {
    return [...(this.pool?.events ?? []), ...this.records];
  }

  async add({ hasMessages, eventsOf }: Call): Promise<void> {
    const pool = hasMessages ? (this.pool ??= await this.openPool()) : undefined;
    this.records = this.records.concat(await eventsOf(pool, (ns) => this.greatestId(ns)));
  }

  /** Its events are stored, right after the tail, and end at `cursor`. */
  noteStored(cursor: string): void {
    const mirror = this.isPoolOfTail && mirrorAt(this.options, this.ref, POOL_TYPES, cursor);
    if (!mirror || !this.pool) return;
    this.pool.events.length = 0;
    idleWriters.set(mirror, this.pool);
  }

  private async openPool(): Promise<PoolWriter> {
    const { options, ref, serde, tail } = this;
    const mirror = tail && mirrorAt(options, ref, POOL_TYPES, tail.cursor);
    if (!mirror) {
      const pool = await Pool.load(options, ref, serde);
      this.page = pool.page;
      return PoolWriter.open(pool);
    }
    this.isPoolOfTail = true;
    const idle = idleWriters.get(mirror);
    // It is about to take in messages that may never be stored.
    idleWriters.delete(mirror);
    return idle?.pool.serde === serde ? idle : PoolWriter.open(new Pool(ref, serde, mirror));
  }

  /** Undefined too if a redaction has left no way to tell, so that the next checkpoint becomes the latest. */
  private async greatestId(ns: string): Promise<string | undefined> {
    const id = idOf.head(ns);
    const own = lastOf(this.records, EVENT.head, id) ?? lastOf(this.tail?.events ?? [], EVENT.head, id);
    if (own) return headOf(this.ref, { seq: 0, raw: own.raw }).id;

    const reader = new ThreadReader(new Reading(this.options, this.ref));
    const head = await reader.reading.latestRetained({ type: EVENT.head, id });
    this.page = reader.reading.last;
    return (
      head &&
      reader.namedBy(head, ns).catch((error: unknown) => {
        if (head.redacted && error instanceof HistoryError) return undefined;
        throw error;
      })
    );
  }
}
