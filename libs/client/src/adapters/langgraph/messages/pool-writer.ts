import { TASKS } from '@langchain/langgraph-checkpoint';
import type { RawNewEvent } from '../../shared/writing';
import { EVENT, eventOf, type Run } from '../records';
import { isRedacted, KEY, messageEvent, variantEvent, withPrint, type Entry, type PrintedForm } from './entries';
import { bodyOf, keepsAllOf, messageIdOf, type Form } from './forms';
import type { Pool } from './pool';
import { MAX_RUNS, runsFor } from './runs';
import { keyBehind } from './stand-ins';

const originOf = (entry: Entry) => entry.origin ?? entry;

/**
 * Finds messages in the pool, and adds those that are new. One message comes several times, in several forms: as the
 * input, as a task's write, and with the id that the reducer gave it. Forms are compared in memory, so that the log
 * holds no hash by which an encrypted message could be guessed.
 */
export class PoolWriter {
  /** To be stored before the values that name them, in the same call. */
  readonly events: RawNewEvent[] = [];
  private readonly forms = new Map<Entry, PrintedForm>();
  private readonly byPrint = new Map<string, Entry[]>();
  private readonly byId = new Map<string, Entry[]>();
  /** The messages that have an id in some form. Another that says the same and has no id is a new one. */
  private readonly named = new Set<Entry>();
  private unnamedByBody: Map<string, Entry[]> | undefined;

  static async open(pool: Pool): Promise<PoolWriter> {
    const writer = new PoolWriter(pool);
    for (const entry of pool.entries.values()) {
      // What cannot be read, as under a key that was retired, is stored anew if it is still in use.
      const form = isRedacted(entry)
        ? undefined
        : (pool.opened(entry) ?? (await pool.open(entry).catch(() => undefined)));
      if (form) writer.index(entry, form);
    }
    return writer;
  }

  private constructor(readonly pool: Pool) {}

  get isEmpty(): boolean {
    return this.pool.entries.size === 0;
  }

  async add(channel: string, forms: readonly Form[]): Promise<Run[]> {
    // Two messages of one list are two events even if they say the same, so that each can be redacted by itself.
    const used = new Set<Entry>();
    const list: Entry[] = [];
    for (const form of forms.map(withPrint)) {
      const entry = this.find(form, used) ?? (await this.create(channel, form, used));
      used.add(originOf(entry));
      list.push(entry);
    }
    const runs = runsFor(this.pool, list);
    if (runs.length <= MAX_RUNS) return runs;
    const key = this.pool.newKey(KEY.list);
    this.push(eventOf(EVENT.list, key, { runs }));
    return [[key, list.length, 0]];
  }

  private find(form: PrintedForm, used: ReadonlySet<Entry>): Entry | undefined {
    const redacted = this.pool.entries.get(keyBehind(form) ?? '');
    if (redacted && isRedacted(redacted)) return redacted;
    const hasId = messageIdOf(form) !== undefined;
    return this.byPrint
      .get(form.print)
      ?.find((it) => !used.has(originOf(it)) && (hasId || !this.named.has(originOf(it))));
  }

  private async create(channel: string, form: PrintedForm, used: ReadonlySet<Entry>): Promise<Entry> {
    const { pool } = this;
    const [id, body] = [messageIdOf(form), bodyOf(form)];
    const namesakes = (id === undefined ? undefined : this.byId.get(id)?.map(originOf)) ?? [];
    // A variant goes when its origin is redacted. So a message that was cleaned of something needs an event of its own.
    const canVary = (it: Entry) => !used.has(it) && keepsAllOf(this.formOf(it), form);
    const origin =
      namesakes.find((it) => bodyOf(this.formOf(it)) === body && canVary(it)) ??
      this.unnamed()
        .get(body)
        ?.find((it) => !this.named.has(it) && canVary(it));
    const variant = channel === TASKS ? KEY.sent : KEY.variant;
    const event = origin
      ? await variantEvent(pool.serde, [pool.newKey(variant), origin.key], this.formOf(origin), form)
      : await messageEvent(pool.serde, this.newEventId(form, namesakes[0]), form);
    const entry = this.push(event) as Entry;
    this.index(entry, form);
    return entry;
  }

  private newEventId(form: Form, edited: Entry | undefined): string {
    if (edited) return `${this.pool.newKey(KEY.edit)} ${edited.edits ?? edited.key}`;
    return this.pool.newKey(messageIdOf(form) === undefined ? KEY.loose : KEY.message);
  }

  private push(event: RawNewEvent): Entry | undefined {
    this.events.push(event);
    return this.pool.add({ ...event, seq: 0 });
  }

  private index(entry: Entry, form: PrintedForm): void {
    const id = messageIdOf(form);
    this.forms.set(entry, form);
    addTo(this.byPrint, form.print, entry);
    if (id !== undefined) {
      addTo(this.byId, id, entry);
      if (!entry.key.startsWith(KEY.sent)) this.named.add(originOf(entry));
    } else if (this.unnamedByBody && !entry.origin) addTo(this.unnamedByBody, bodyOf(form), entry);
  }

  private unnamed(): Map<string, Entry[]> {
    if (this.unnamedByBody) return this.unnamedByBody;
    const byBody = new Map<string, Entry[]>();
    for (const [entry, form] of this.forms)
      if (!entry.origin && !this.named.has(entry)) addTo(byBody, bodyOf(form), entry);
    return (this.unnamedByBody = byBody);
  }

  /** A variant was readable only if its origin was. */
  private formOf(origin: Entry): Form {
    return this.forms.get(origin) as Form;
  }
}

function addTo(groups: Map<string, Entry[]>, key: string, entry: Entry): void {
  const group = groups.get(key);
  if (group) group.push(entry);
  else groups.set(key, [entry]);
}
