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
import { needsRedacted } from '../shared/redaction';
import type { Step } from './lineage';
import { unpack } from './records';
import type { StoredCheckpoint, StoredWrite, ThreadReader, Writes } from './thread-reader';

export function configOf(threadId: string, ns: string, checkpointId: string): RunnableConfig {
  return { configurable: { thread_id: threadId, checkpoint_ns: ns, checkpoint_id: checkpointId } };
}

/** Turns one thread's records back into what LangGraph stored. */
export class Tuples {
  constructor(
    readonly reader: ThreadReader,
    private readonly threadId: string,
    private readonly serde: SerializerProtocol,
  ) {}

  async tuple(stored: StoredCheckpoint): Promise<CheckpointTuple> {
    const { ns, id, parent } = stored;
    const [values, [own]] = await Promise.all([this.values(stored), this.reader.writes(ns, [id])]);
    const checkpoint = { ...(await unpack<Checkpoint>(this.serde, stored.checkpoint)), channel_values: values };
    if (checkpoint.v < 4 && parent !== undefined) await this.adoptSends(checkpoint, ns, parent);
    return {
      config: configOf(this.threadId, ns, id),
      checkpoint,
      metadata: await this.metadata(stored),
      // A task whose writes are redacted is as one that has not run.
      pendingWrites: await this.pending(own?.writes ?? []),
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
    const writes = await this.pending(this.allOf(sinceSeed).filter((it) => it.channel === channel));
    if (!seeded) return { writes };
    const values = await this.values(seeded.stored, seeded.stored.filled.filter(isOwn));
    return { writes, seed: values[channel] };
  }

  private async values(stored: StoredCheckpoint, filled = stored.filled): Promise<Record<string, unknown>> {
    const packed = [...(await this.reader.values(stored, filled))];
    const values = packed.map(async ([channel, value]) => [channel, await unpack(this.serde, value)] as const);
    return Object.fromEntries(await Promise.all(values));
  }

  /** For state that is built from writes. To leave one out could bring back what it had removed. */
  private allOf(steps: readonly Writes[]): StoredWrite[] {
    return steps.flatMap(({ writes, redactedSeq }) => {
      if (redactedSeq !== undefined) throw needsRedacted(this.reader.reading.ref, redactedSeq);
      return writes;
    });
  }

  private pending(writes: readonly StoredWrite[]): Promise<CheckpointPendingWrite[]> {
    return Promise.all(
      writes.map(async ({ task, channel, value }): Promise<CheckpointPendingWrite> => [
        task,
        channel,
        await unpack(this.serde, value),
      ]),
    );
  }

  /** Before version 4, a checkpoint's sends were kept among its parent's writes. */
  private async adoptSends(checkpoint: Checkpoint, ns: string, parent: string): Promise<void> {
    const writes = this.allOf(await this.reader.writes(ns, [parent]));
    const sends = await this.pending(writes.filter(({ channel }) => channel === TASKS));
    const versions = Object.values(checkpoint.channel_versions);
    checkpoint.channel_values[TASKS] = sends.map(([, , send]) => send);
    checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
  }
}
