import type { RunnableConfig } from '@langchain/core/runnables';
import { maxChannelVersion, TASKS } from '@langchain/langgraph-checkpoint';
import type {
  Checkpoint,
  CheckpointMetadata,
  CheckpointPendingWrite,
  CheckpointTuple,
  DeltaChannelHistory,
  SerializerProtocol,
} from '@langchain/langgraph-checkpoint';
import { goneThrough } from '../../position';
import { HistoryError } from '../shared/history-error';
import { mirrorAt } from '../shared/mirror';
import type { AdapterOptions } from '../shared/options';
import { needsRedacted, RedactedMeanwhile } from '../shared/redaction';
import type { Step } from './lineage';
import { Pool, POOL_TYPES } from './messages/pool';
import { PoolReader, type Use } from './messages/pool-reader';
import { withoutIdleRemovals } from './messages/removals';
import { unpack } from './packing';
import type { StoredValue } from './records';
import type { StoredCheckpoint, StoredWrite, ThreadReader, Writes } from './thread-reader';

export function configOf(threadId: string, ns: string, checkpointId: string): RunnableConfig {
  return { configurable: { thread_id: threadId, checkpoint_ns: ns, checkpoint_id: checkpointId } };
}

/** Turns one thread's records back into what LangGraph stored. */
export class Tuples {
  constructor(
    private readonly options: AdapterOptions,
    readonly reader: ThreadReader,
    private readonly threadId: string,
    private readonly serde: SerializerProtocol,
  ) {}

  /** It reads the checkpoint's writes unless they are `known`. */
  async tuple(stored: StoredCheckpoint, known?: Writes): Promise<CheckpointTuple> {
    const { ns, id, parent } = stored;
    const [values, [own]] = await Promise.all([
      this.values(stored, 'value'),
      known ? [known] : this.reader.writes(ns, [id]),
    ]);
    const checkpoint = { ...(await unpack<Checkpoint>(this.serde, stored.checkpoint)), id, channel_values: values };
    if (checkpoint.v < 4 && parent !== undefined) await this.adoptSends(checkpoint, ns, parent);
    // A task whose writes are redacted is as one that has not run.
    const writes = await this.pending(own?.writes ?? [], 'write');
    return {
      config: configOf(this.threadId, ns, id),
      checkpoint,
      metadata: await this.metadata(stored),
      pendingWrites: this.reader.reading.redactions > 0 ? withoutIdleRemovals(writes, values) : writes,
      ...(parent !== undefined && { parentConfig: configOf(this.threadId, ns, parent) }),
    };
  }

  metadata(stored: StoredCheckpoint): Promise<CheckpointMetadata<Record<string, unknown>>> {
    return unpack(this.serde, stored.metadata);
  }

  /** `steps` go back to where each channel last had a value, or to the first checkpoint. */
  async deltaHistory(steps: readonly Step[], channel: string): Promise<DeltaChannelHistory> {
    const isOwn = ([name]: StoredCheckpoint['filled'][number]) => name === channel;
    const seeded = steps.find(({ stored }) => stored.filled.some(isOwn));
    const sinceSeed = steps.slice(0, seeded && steps.indexOf(seeded) + 1).reverse();
    const writes = await this.pending(
      this.allOf(sinceSeed).filter((it) => it.channel === channel),
      'delta',
    );
    if (!seeded) return { writes };
    const values = await this.values(seeded.stored, 'seed', seeded.stored.filled.filter(isOwn));
    return { writes, seed: values[channel] };
  }

  private async values(stored: StoredCheckpoint, use: Use, filled = stored.filled): Promise<Record<string, unknown>> {
    const found = await this.reader.values(stored, filled);
    const values = await this.unpackAll([...found.values()], use);
    return Object.fromEntries([...found.keys()].map((channel, index) => [channel, values[index]]));
  }

  private async unpackAll(values: readonly StoredValue[], use: Use): Promise<unknown[]> {
    const pool = values.some(({ lists }) => lists) ? await this.pool() : undefined;
    return Promise.all(
      values.map((value) => (pool && value.lists ? pool.unpack(value, use) : unpack(this.serde, value))),
    );
  }

  /** Read after the records that name its messages, and so never behind them. */
  private async pool(): Promise<PoolReader> {
    const { ref, sessionId, redactions } = this.reader.reading;
    const pool = this.confirmedPool() ?? (await Pool.load(this.options, ref, this.serde));
    if (pool.page.session_id !== sessionId)
      throw new HistoryError(ref, 'changed', 'it was reset or deleted while it was being read');
    if (pool.page.redactions !== redactions) throw new RedactedMeanwhile(ref);
    return new PoolReader(pool);
  }

  /** The cached messages, if the server has just said that nothing was added to them, removed or brought back. */
  private confirmedPool(): Pool | undefined {
    const { end, reading } = this.reader;
    const mirror = end && mirrorAt(this.options, reading.ref, POOL_TYPES, end.next_cursor);
    if (!mirror || mirror.page.redactions !== end.redactions || goneThrough(mirror.page) !== goneThrough(end))
      return undefined;
    return new Pool(reading.ref, this.serde, mirror);
  }

  /** For state that is built from writes. To leave one out could bring back what it had removed. */
  private allOf(steps: readonly Writes[]): StoredWrite[] {
    return steps.flatMap(({ writes, redactedSeq }) => {
      if (redactedSeq !== undefined) throw needsRedacted(this.reader.reading.ref, redactedSeq);
      return writes;
    });
  }

  private async pending(writes: readonly StoredWrite[], use: Use): Promise<CheckpointPendingWrite[]> {
    const values = await this.unpackAll(
      writes.map(({ value }) => value),
      use,
    );
    return writes.map(({ task, channel }, index) => [task, channel, values[index]]);
  }

  /** Before version 4, a checkpoint's sends were kept among its parent's writes. */
  private async adoptSends(checkpoint: Checkpoint, ns: string, parent: string): Promise<void> {
    const writes = this.allOf(await this.reader.writes(ns, [parent]));
    const sends = await this.pending(
      writes.filter(({ channel }) => channel === TASKS),
      'write',
    );
    const versions = Object.values(checkpoint.channel_versions);
    checkpoint.channel_values[TASKS] = sends.map(([, , send]) => send);
    checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
  }
}
