import { compareWritesSortKeys, writesSortKey } from '@langchain/langgraph-checkpoint';
import type { PageInfo, RawEvent } from '../../types/events';
import { HistoryError } from '../shared/history-error';
import type { Reading } from '../shared/reading';
import { needsRedacted, unlessRedacted } from '../shared/redaction';
import { EVENT, headOf, idOf, recordOf, valueOf, writesOf } from './records';
import type { CheckpointRecord, StoredValue, Write, WritesRecord } from './records';
import { lastOf, type Tail, type TailEvent } from './tail';

export type StoredCheckpoint = CheckpointRecord & { ns: string; seq: number; cursor: string; eventId: RawEvent['id'] };
export type StoredWrite = Pick<WritesRecord, 'task' | 'path'> & { index: number; channel: string; value: StoredValue };

/** A checkpoint's writes, in the order in which a run applies them. */
export interface Writes {
  readonly writes: readonly StoredWrite[];
  /** An event of its writes that is redacted, if there is one. Nothing says which channels it wrote to. */
  readonly redactedSeq?: number;
}

/** Keeps a query string well inside the 8 KiB that proxies commonly allow. */
const IDS_PER_QUERY = 100;
/** A first guess: each further page is twice as long. */
const CHECKPOINTS_PER_TURN = 4;

/** Finds a thread's records by `type` and `id`, so that it downloads only those that are asked for. */
export class ThreadReader {
  /** A tail that `page` has shown to be the thread's end. */
  private confirmed: { tail: Tail; page: PageInfo } | undefined;

  constructor(readonly reading: Reading) {}

  /** The page that `recall` has read, while nothing from after it has been read. */
  get end(): PageInfo | undefined {
    const { tail, page } = this.confirmed ?? {};
    return tail && this.reading.highestSeq <= tail.seq ? page : undefined;
  }

  /**
   * `checkpoint` and its writes in one request, if the tail has that checkpoint and is still the thread's end. Writes may
   * be older than any tail, so they have to be asked for, and their last page says where the thread ends.
   */
  async recall(tail: Tail, ns: string, id?: string): Promise<[StoredCheckpoint, Writes | undefined] | undefined> {
    const head = id ? undefined : lastOf(tail.events, EVENT.head, idOf.head(ns));
    const wanted = head ? headOf(this.reading.ref, head).id : id;
    const event = wanted && lastOf(tail.events, EVENT.checkpoint, idOf.checkpoint(ns, wanted));
    if (!event) return undefined;
    const [writes] = await this.writes(ns, [wanted]);
    const page = this.reading.last;
    const isEnd = page?.next_cursor === tail.cursor && page.session_id === tail.sessionId;
    if (!isEnd || page.redactions !== tail.redactions) return undefined;
    this.confirmed = { tail, page };
    return [this.stored(event), writes];
  }

  /** Without an id, the namespace's latest. */
  async checkpoint(ns: string, id?: string): Promise<StoredCheckpoint | undefined> {
    if (!id) {
      const head = await this.reading.latest({ type: EVENT.head, id: idOf.head(ns) });
      return head && this.checkpoint(ns, await this.namedBy(head, ns));
    }
    const event = await this.reading.latest({ type: EVENT.checkpoint, id: idOf.checkpoint(ns, id) });
    return event && this.stored(event);
  }

  /** The id of a head's checkpoint. A redacted head still stands right after it. */
  async namedBy(head: RawEvent, ns: string): Promise<string> {
    if (!head.redacted) return headOf(this.reading.ref, head).id;
    const query = { type: EVENT.checkpoint, order: 'desc', limit: CHECKPOINTS_PER_TURN } as const;
    for await (const event of this.reading.events(query)) {
      const stored = event.seq < head.seq ? this.stored(event) : undefined;
      if (stored?.ns === ns) return stored.id;
    }
    throw needsRedacted(this.reading.ref, head.seq);
  }

  /** Of every namespace, the last written first, but for those that are redacted. */
  async *checkpoints(): AsyncGenerator<StoredCheckpoint, void> {
    for await (const event of this.checkpointEvents()) if (!event.redacted) yield this.stored(event);
  }

  /** The parent, its parent and so on, for as long as the caller goes on. It reads back only for those not `known`. */
  async *ancestors(
    { ns, parent }: StoredCheckpoint,
    known?: (id: string) => StoredCheckpoint | undefined,
  ): AsyncGenerator<StoredCheckpoint, void> {
    const newestFirst = this.checkpointEvents(CHECKPOINTS_PER_TURN);
    const redacted = new Map<unknown, number>();
    const passed = new Map<string, StoredCheckpoint>();
    const walked = new Set<string>();
    while (parent !== undefined) {
      const ancestor: StoredCheckpoint | undefined = known?.(parent) ?? passed.get(parent);
      if (ancestor) {
        // A checkpoint that is put again can name itself as its parent.
        if (walked.has(parent)) return;
        walked.add(parent);
        yield ancestor;
        parent = ancestor.parent;
        continue;
      }
      const redactedSeq = redacted.get(idOf.checkpoint(ns, parent));
      if (redactedSeq !== undefined) throw needsRedacted(this.reading.ref, redactedSeq);
      const next = await newestFirst.next();
      // What a run leaves when its thread is deleted or reset under it.
      if (next.done)
        throw new HistoryError(this.reading.ref, 'partial', `it builds on checkpoint ${parent}, which is gone`);
      const stored = next.value.redacted ? undefined : this.stored(next.value);
      if (!stored) redacted.set(next.value.id, next.value.seq);
      else if (stored.ns === ns) passed.set(stored.id, stored);
    }
  }

  async values(stored: StoredCheckpoint, filled = stored.filled): Promise<Map<string, StoredValue>> {
    const ids = filled.map(([channel, version]) => idOf.value(stored.ns, channel, version));
    const found = new Map<unknown, TailEvent>();
    const wanted = new Set<unknown>(ids);
    const take = (event: TailEvent) => {
      if (event.type !== EVENT.value || !wanted.has(event.id)) return;
      found.set(event.id, event);
      // Forks that count versions in whole numbers share them. A checkpoint's own is the last before it.
      if (event.seq < stored.seq) wanted.delete(event.id);
    };
    [...(this.confirmed?.tail.events ?? [])].reverse().forEach(take);
    for (const some of inGroups(ids.filter((id) => wanted.has(id)))) {
      const query = { type: EVENT.value, id: some, order: 'desc', limit: some.length } as const;
      for await (const event of this.reading.events(query)) {
        take(event);
        if (!some.some((id) => wanted.has(id))) break;
      }
    }
    // A caller may put a checkpoint without one of its values. But the value may also have gone with any ancestor.
    if (found.size < ids.length) await this.assertRooted(stored).catch(unlessRedacted);
    return new Map(
      filled.flatMap(([channel], index) => {
        const event = found.get(ids[index]);
        return event ? [[channel, valueOf(this.reading.ref, event)]] : [];
      }),
    );
  }

  /** Those of each checkpoint. */
  async writes(ns: string, checkpointIds: readonly string[]): Promise<Writes[]> {
    const ids = checkpointIds.map((id) => idOf.checkpoint(ns, id));
    const found = new Map<unknown, Map<string, StoredWrite>>(ids.map((id) => [id, new Map()]));
    const redacted = new Map<unknown, number>();
    const begun = new Map<string, Write[]>();
    for (const some of inGroups(ids)) {
      for await (const event of this.reading.events({ type: EVENT.writes, id: some })) {
        if (event.redacted) {
          redacted.set(event.id, event.seq);
          continue;
        }
        const { task, path, ...record } = writesOf(this.reading.ref, event);
        const kept = found.get(event.id);
        for (const [index, channel, value] of onceWhole(record, begun)) {
          // An error, an interrupt or a resume has a negative index, and replaces the one before. Others stand.
          const key = `${index} ${task}`;
          if (index < 0 || !kept?.has(key)) kept?.set(key, { task, path, index, channel, value });
        }
      }
    }
    const sortKey = ({ path, task, index }: StoredWrite) => writesSortKey(path, task, index);
    return ids.map((id) => ({
      writes: [...(found.get(id)?.values() ?? [])].sort((a, b) => compareWritesSortKeys(sortKey(a), sortKey(b))),
      redactedSeq: redacted.get(id),
    }));
  }

  /** The last written first. A checkpoint that was put twice comes once. */
  private async *checkpointEvents(expected?: number): AsyncGenerator<RawEvent, void> {
    const seen = new Set<unknown>();
    for await (const event of this.reading.events({ type: EVENT.checkpoint, order: 'desc', limit: expected })) {
      if (!seen.has(event.id)) yield event;
      seen.add(event.id);
    }
  }

  private async assertRooted(stored: StoredCheckpoint): Promise<void> {
    const ancestors = this.ancestors(stored);
    while (!(await ancestors.next()).done);
  }

  private stored(event: TailEvent): StoredCheckpoint {
    return {
      ns: '',
      ...recordOf<CheckpointRecord>(this.reading.ref, event),
      seq: event.seq,
      cursor: event.cursor,
      eventId: event.id,
    };
  }
}

/** Writes that are split over several events come with the last of them, and not at all if one is missing. */
function onceWhole({ writes, split }: Pick<WritesRecord, 'writes' | 'split'>, begun: Map<string, Write[]>): Write[] {
  if (!split) return writes;
  const [key, events] = split;
  const all = [...(begun.get(key) ?? []), ...writes];
  begun.set(key, all);
  return all.length === events ? all : [];
}

function* inGroups(ids: readonly string[]): Generator<string[], void> {
  for (let start = 0; start < ids.length; start += IDS_PER_QUERY) yield ids.slice(start, start + IDS_PER_QUERY);
}
