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
import { unpack } from './records';
import type { StoredCheckpoint, StoredWrite, ThreadReader } from './thread-reader';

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
    const [values, [writes = []]] = await Promise.all([this.values(stored), this.reader.writes(ns, [id])]);
    const checkpoint = { ...(await unpack<Checkpoint>(this.serde, stored.checkpoint)), channel_values: values };
    if (checkpoint.v < 4 && parent !== undefined) await this.adoptSends(checkpoint, ns, parent);
    return {
      config: configOf(this.threadId, ns, id),
      checkpoint,
      metadata: await this.metadata(stored),
      pendingWrites: await this.pending(writes),
      ...(parent !== undefined && { parentConfig: configOf(this.threadId, ns, parent) }),
    };
  }

  metadata(stored: StoredCheckpoint): Promise<CheckpointMetadata<Record<string, unknown>>> {
    return unpack(this.serde, stored.metadata);
  }

  /** The inherited walk would fetch every ancestor by itself, with the values of all its other channels. */
  async deltaHistory(
    target: StoredCheckpoint | undefined,
    channels: readonly string[],
  ): Promise<Record<string, DeltaChannelHistory>> {
    const chain: string[] = [];
    const seeds = new Map<string, { seed: unknown; depth: number }>();
    for await (const ancestor of target ? this.reader.ancestors(target) : []) {
      chain.push(ancestor.id);
      const filled = ancestor.filled.filter(([channel]) => channels.includes(channel) && !seeds.has(channel));
      for (const [channel, seed] of Object.entries(await this.values(ancestor, filled))) {
        seeds.set(channel, { seed, depth: chain.length });
      }
      if (channels.every((channel) => seeds.has(channel))) break;
    }

    const newestFirst = await this.reader.writes(target?.ns ?? '', chain);
    const histories = channels.map(async (channel) => {
      const found = seeds.get(channel);
      const sinceSeed = newestFirst.slice(0, found?.depth).reverse().flat();
      const writes = await this.pending(sinceSeed.filter((write) => write.channel === channel));
      return [channel, found ? { writes, seed: found.seed } : { writes }] as const;
    });
    return Object.fromEntries(await Promise.all(histories));
  }

  private async values(stored: StoredCheckpoint, filled = stored.filled): Promise<Record<string, unknown>> {
    const packed = [...(await this.reader.values(stored, filled))];
    const values = packed.map(async ([channel, value]) => [channel, await unpack(this.serde, value)] as const);
    return Object.fromEntries(await Promise.all(values));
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
    const [writes = []] = await this.reader.writes(ns, [parent]);
    const sends = await this.pending(writes.filter(({ channel }) => channel === TASKS));
    const versions = Object.values(checkpoint.channel_versions);
    checkpoint.channel_values[TASKS] = sends.map(([, , send]) => send);
    checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
  }
}
