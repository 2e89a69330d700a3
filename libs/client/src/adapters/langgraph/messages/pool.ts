import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import { HistoryError } from '../../shared/history-error';
import { retainedMirror, type Mirror, type MirroredEvent } from '../../shared/mirror';
import type { AdapterOptions } from '../../shared/options';
import { EVENT, recordOf, type Run } from '../records';
import { decodeForm, KEY, withPrint, type Entry, type PrintedForm } from './entries';

/** Entries in the order in which they were stored. No run goes across an `undefined`. */
type Row = (Entry | undefined)[];

export const POOL_TYPES = [EVENT.message, EVENT.variant, EVENT.list];
const KEY_CHARS = 8;
/** A key, and for a variant or an edit the key of its message. */
const EVENT_ID = /^([a-z]-[0-9a-z]{8})(?: (\S+))?$/;

/** A form lasts as long as its cached event, so that a turn does not decrypt the whole conversation for each step. */
const formsBySerde = new WeakMap<SerializerProtocol, WeakMap<MirroredEvent, PrintedForm>>();

/**
 * All messages of a thread, of every channel, branch and subgraph, each stored once. A value names its messages by runs
 * of these, so a conversation that only grows is one run however long it gets.
 */
export class Pool {
  readonly entries = new Map<string, Entry>();
  /** Oldest first. */
  readonly lists = new Map<string, MirroredEvent>();
  /** Loose messages have a row of their own, or each would break the run of the variants beside it. */
  private readonly rows: { loose: Row; others: Row } = { loose: [], others: [] };
  private readonly places = new Map<string, number>();
  private readonly forms: WeakMap<MirroredEvent, PrintedForm>;
  readonly page: Mirror['page'];

  /** Downloads only what this client has not seen. */
  static async load(options: AdapterOptions, ref: string, serde: SerializerProtocol): Promise<Pool> {
    return new Pool(ref, serde, await retainedMirror(options, ref, POOL_TYPES));
  }

  constructor(
    readonly ref: string,
    readonly serde: SerializerProtocol,
    { events, page }: Mirror,
  ) {
    this.page = page;
    this.forms = formsBySerde.get(serde) ?? new WeakMap();
    formsBySerde.set(serde, this.forms);
    for (const event of events) this.add(event);
    // Another writer's messages may get in between these and any that are added now.
    for (const row of Object.values(this.rows)) row.push(undefined);
  }

  /** It passes over a message that is not the adapter's, and a variant of one that is gone. */
  add(event: MirroredEvent): Entry | undefined {
    const [, key, earlierKey] = EVENT_ID.exec(event.id ?? '') ?? [];
    if (key === undefined) return undefined;
    if (event.type === EVENT.list) return void this.lists.set(key, event);
    const origin = this.entries.get(earlierKey ?? '');
    const entry = event.type === EVENT.message ? { key, edits: earlierKey, event } : origin && { key, origin, event };
    this.places.set(key, this.rowOf(key).push(entry) - 1);
    if (entry) this.entries.set(key, entry);
    return entry;
  }

  newKey(letter: (typeof KEY)[keyof typeof KEY]): string {
    const digits = Array.from(crypto.getRandomValues(new Uint8Array(KEY_CHARS)), (byte) => (byte % 36).toString(36));
    const key = `${letter}-${digits.join('')}`;
    return this.places.has(key) || this.lists.has(key) ? this.newKey(letter) : key;
  }

  /** Undefined before the first `open`. It spares a step one promise for each message of the thread. */
  opened({ event }: Entry): PrintedForm | undefined {
    return this.forms.get(event);
  }

  async open({ event, origin }: Entry): Promise<PrintedForm> {
    const before = origin && (this.opened(origin) ?? (await this.open(origin)));
    const form = withPrint(await decodeForm(this.serde, this.ref, event, before));
    this.forms.set(event, form);
    return form;
  }

  /** The entry that a run has so many places after the one with this key. */
  after(key: string, places: number): Entry | undefined {
    return this.rowOf(key)[(this.places.get(key) ?? NaN) + places];
  }

  runsOf(listKey: string): Run[] {
    return recordOf<{ runs: Run[] }>(this.ref, this.lists.get(listKey) ?? this.gone(listKey)).runs;
  }

  /** The entries of these runs, from the place `start` to before `end`. */
  expand(runs: readonly Run[], start = 0, end = Infinity, found: Entry[] = []): Entry[] {
    let passed = 0;
    for (const [key, count, offset] of runs) {
      const [from, to] = [Math.max(start - passed, 0), Math.min(end - passed, count)];
      passed += count;
      if (from >= to) continue;
      if (offset !== undefined) this.expand(this.runsOf(key), offset + from, offset + to, found);
      else for (let place = from; place < to; place++) found.push(this.after(key, place) ?? this.gone(key));
    }
    return found;
  }

  private rowOf(key: string): Row {
    return key.startsWith(KEY.loose) ? this.rows.loose : this.rows.others;
  }

  private gone(key: string): never {
    throw new HistoryError(this.ref, 'partial', `it needs the messages from ${key} on, which are gone`);
  }
}
