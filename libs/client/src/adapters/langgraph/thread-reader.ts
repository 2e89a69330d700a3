import { compareWritesSortKeys, writesSortKey } from '@langchain/langgraph-checkpoint';
import type { RawEvent } from '../../types/events';
import { decodeRecord } from '../shared/encoding';
import { HistoryError } from '../shared/history-error';
import type { Reading } from '../shared/reading';
import { EVENT, idOf } from './records';
import type { CheckpointRecord, HeadRecord, Packed, ValueRecord, WritesRecord } from './records';

export type StoredCheckpoint = CheckpointRecord & { seq: number; cursor: string; eventId: RawEvent['id'] };
export type StoredWrite = Omit<WritesRecord, 'writes'> & WritesRecord['writes'][number];

/** Keeps a query string well inside the 8 KiB that proxies commonly allow. */
const IDS_PER_QUERY = 100;
/** A first guess: each further page is twice as long. */
const CHECKPOINTS_PER_TURN = 4;

/** Finds a thread's records by `type` and `id`, so that it downloads only those that are asked for. */
export class ThreadReader {
  constructor(readonly reading: Reading) {}

  /** Without an id, the namespace's latest. */
  async checkpoint(ns: string, id?: string): Promise<StoredCheckpoint | undefined> {
    if (!id) {
      const head = await this.reading.latest({ type: EVENT.head, id: await idOf.head(ns) });
      return head && this.checkpoint(ns, this.decode<HeadRecord>(head).id);
    }
    const event = await this.reading.latest({ type: EVENT.checkpoint, id: await idOf.checkpoint(ns, id) });
    return event && this.stored(event);
  }

  /** Of every namespace, the last written first. A checkpoint that was put twice comes once. */
  async *checkpoints(expected?: number): AsyncGenerator<StoredCheckpoint, void> {
    const seen = new Set<unknown>();
    for await (const event of this.reading.events({ type: EVENT.checkpoint, order: 'desc', limit: expected })) {
      if (!seen.has(event.id)) yield this.stored(event);
      seen.add(event.id);
    }
  }

  /** The parent, its parent and so on, for as long as the caller goes on. It reads back only for those not `known`. */
  async *ancestors(
    { ns, parent }: CheckpointRecord,
    known?: (id: string) => StoredCheckpoint | undefined,
  ): AsyncGenerator<StoredCheckpoint, void> {
    const newestFirst = this.checkpoints(CHECKPOINTS_PER_TURN);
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
      const next = await newestFirst.next();
      // What a run leaves when its thread is deleted or reset under it.
      if (next.done)
        throw new HistoryError(this.reading.ref, 'partial', `it builds on checkpoint ${parent}, which is gone`);
      if (next.value.ns === ns) passed.set(next.value.id, next.value);
    }
  }

  async values(stored: StoredCheckpoint, filled = stored.filled): Promise<Map<string, Packed>> {
    const ids = await Promise.all(filled.map(([channel, version]) => idOf.value(stored.ns, channel, version)));
    const values = new Map<string, Packed>();
    for (const some of inGroups(ids)) {
      const wanted = new Set<unknown>(some);
      const query = { type: EVENT.value, id: some, order: 'desc', limit: some.length } as const;
      for await (const event of this.reading.events(query)) {
        const { channel, value } = this.decode<ValueRecord>(event);
        if (!wanted.has(event.id)) continue;
        values.set(channel, value);
        // Forks that count versions in whole numbers share them. A checkpoint's own is the last before it.
        if (event.seq < stored.seq) wanted.delete(event.id);
        if (wanted.size === 0) break;
      }
    }
    // A caller may put a checkpoint without one of its values. But the value may also have gone with any ancestor.
    if (values.size < ids.length) await this.assertRooted(stored);
    return values;
  }

  /** For each checkpoint, its writes in the order in which a run applies them. */
  async writes(ns: string, checkpointIds: readonly string[]): Promise<StoredWrite[][]> {
    const ids = await Promise.all(checkpointIds.map((id) => idOf.checkpoint(ns, id)));
    const found = new Map<unknown, Map<string, StoredWrite>>(ids.map((id) => [id, new Map()]));
    for (const some of inGroups(ids)) {
      for await (const event of this.reading.events({ type: EVENT.writes, id: some })) {
        const { task, path, writes } = this.decode<WritesRecord>(event);
        const kept = found.get(event.id);
        for (const write of writes) {
          // An error, an interrupt or a resume has a negative index, and replaces the one before. Others stand.
          const key = `${write.index} ${task}`;
          if (write.index < 0 || !kept?.has(key)) kept?.set(key, { task, path, ...write });
        }
      }
    }
    const sortKey = ({ path, task, index }: StoredWrite) => writesSortKey(path, task, index);
    return ids.map((id) =>
      [...(found.get(id)?.values() ?? [])].sort((a, b) => compareWritesSortKeys(sortKey(a), sortKey(b))),
    );
  }

  private async assertRooted(stored: StoredCheckpoint): Promise<void> {
    const ancestors = this.ancestors(stored);
    while (!(await ancestors.next()).done);
  }

  private stored(event: RawEvent): StoredCheckpoint {
    return { ...this.decode<CheckpointRecord>(event), seq: event.seq, cursor: event.cursor, eventId: event.id };
  }

  private decode<Shape>(event: { seq: number; raw: string }): Shape {
    return decodeRecord<Shape>(this.reading.ref, event);
  }
}

function* inGroups(ids: readonly string[]): Generator<string[], void> {
  for (let start = 0; start < ids.length; start += IDS_PER_QUERY) yield ids.slice(start, start + IDS_PER_QUERY);
}
