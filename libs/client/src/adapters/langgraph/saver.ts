import type { RunnableConfig } from '@langchain/core/runnables';
import { BaseCheckpointSaver, getCheckpointId } from '@langchain/langgraph-checkpoint';
import type {
  ChannelVersions,
  Checkpoint,
  CheckpointListOptions,
  CheckpointMetadata,
  CheckpointTuple,
  DeltaChannelHistory,
  PendingWrite,
  SerializerProtocol,
} from '@langchain/langgraph-checkpoint';
import { canonicalJson } from '../shared/encoding';
import { listAll } from '../shared/listing';
import { requireName, type AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { retryOnRedaction, unlessRedacted } from '../shared/redaction';
import { erase } from '../shared/removal';
import { Appender } from './appender';
import { readLineage } from './lineage';
import { defaultSerde } from './messages/forms';
import { TailCache } from './tail';
import { ThreadReader, type StoredCheckpoint } from './thread-reader';
import { ThreadWriter } from './thread-writer';
import { configOf, Tuples } from './tuples';

export interface SessionlogSaverOptions extends AdapterOptions {
  serde?: SerializerProtocol;
}

/** Each checkpoint repeats several versions, so they have no more than it takes. */
const VERSION_DIGITS = 9;

/** A LangGraph checkpointer. Each thread is the session `langgraph/<thread_id>`. */
export class SessionlogSaver extends BaseCheckpointSaver {
  private readonly prefix: string;
  private readonly appender: Appender;

  constructor(private readonly options: SessionlogSaverOptions) {
    super(options.serde ?? defaultSerde);
    this.prefix = options.prefix ?? 'langgraph/';
    this.appender = new Appender(options, this.serde);
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    if (config.configurable?.thread_id === undefined) return undefined;
    return retryOnRedaction(async () => {
      const [threadId, ns, id] = [threadOf(config), namespaceOf(config) ?? '', getCheckpointId(config)];
      const tuples = this.open(threadId);
      const recalled = await this.tailOf(threadId).keepIf((tail) => tuples.reader.recall(tail, ns, id));
      if (recalled) return tuples.tuple(...recalled);
      const stored = await tuples.reader.checkpoint(ns, id);
      return stored && tuples.tuple(stored);
    });
  }

  /** Newest first within a thread. Without a `thread_id`, thread by thread. It omits what a redaction has broken. */
  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    let { limit = Infinity } = options;
    if (limit <= 0) return;
    const [ns, only, before] = [namespaceOf(config), getCheckpointId(config), getCheckpointId(options.before ?? {})];
    const filter = Object.entries<unknown>(options.filter ?? {}).filter(([, value]) => value !== undefined);

    for (const threadId of await this.threadsOf(config)) {
      const tuples = this.open(threadId);
      const candidates: StoredCheckpoint[] = [];
      for await (const stored of tuples.reader.checkpoints()) {
        const inRange = (!only || stored.id === only) && (!before || stored.id < before);
        if (inRange && (ns === undefined || stored.ns === ns)) candidates.push(stored);
      }
      for (const stored of candidates.sort((a, b) => (a.id < b.id ? 1 : -1))) {
        const metadata = await tuples.metadata(stored);
        if (!filter.every(([key, value]) => canonicalJson(metadata[key]) === canonicalJson(value))) continue;
        const tuple = await tuples.tuple(stored).catch(unlessRedacted);
        if (!tuple) continue;
        yield tuple;
        if (--limit <= 0) return;
      }
    }
  }

  async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const [threadId, ns] = [threadOf(config), namespaceOf(config) ?? ''];
    const place = { ns, parent: getCheckpointId(config) || undefined };
    const stored = configOf(threadId, ns, checkpoint.id);
    await this.writer(threadId).put(place, checkpoint, metadata, newVersions);
    return stored;
  }

  async putWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, taskPath = ''): Promise<void> {
    const writer = this.writer(threadOf(config));
    const checkpointId = requireName('configurable.checkpoint_id', config.configurable?.checkpoint_id);
    if (writes.length > 0) await writer.putWrites(namespaceOf(config) ?? '', checkpointId, writes, taskId, taskPath);
  }

  async deleteThread(threadId: string): Promise<void> {
    const name = threadOf({ configurable: { thread_id: threadId } });
    this.tailOf(name).drop();
    await erase(this.options, this.prefix + name);
  }

  /** The inherited walk would fetch every ancestor by itself, with the values of all its other channels. */
  override async getDeltaChannelHistory(options: {
    config: RunnableConfig;
    channels: string[];
  }): Promise<Record<string, DeltaChannelHistory>> {
    const { config, channels } = options;
    return channels.length === 0 ? {} : retryOnRedaction(() => this.deltaHistories(config, channels));
  }

  /** Values are stored by version. The random fraction keeps two forks of one checkpoint from sharing theirs. */
  override getNextVersion(current: number | undefined): number {
    return Number((Math.floor(super.getNextVersion(current)) + Math.random() / 2).toFixed(VERSION_DIGITS));
  }

  private async deltaHistories(
    config: RunnableConfig,
    channels: string[],
  ): Promise<Record<string, DeltaChannelHistory>> {
    const tuples = this.open(threadOf(config));
    const target = await tuples.reader.checkpoint(namespaceOf(config) ?? '', getCheckpointId(config));
    const unseeded = new Set(channels);
    const seedsTheLast = ({ filled }: StoredCheckpoint) => {
      for (const [channel] of filled) unseeded.delete(channel);
      return unseeded.size === 0;
    };
    const steps = target ? await readLineage(this.options, tuples.reader, target, seedsTheLast) : [];
    const histories = channels.map(async (channel) => [channel, await tuples.deltaHistory(steps, channel)] as const);
    return Object.fromEntries(await Promise.all(histories));
  }

  private open(threadId: string): Tuples {
    const reader = new ThreadReader(new Reading(this.options, this.prefix + threadId));
    return new Tuples(this.options, reader, threadId, this.serde);
  }

  private writer(threadId: string): ThreadWriter {
    return new ThreadWriter(this.prefix + threadId, this.serde, this.appender);
  }

  private tailOf(threadId: string): TailCache {
    return new TailCache(this.options, this.prefix + threadId);
  }

  private async threadsOf(config: RunnableConfig): Promise<string[]> {
    if (config.configurable?.thread_id !== undefined) return [threadOf(config)];
    return (await listAll(this.options, this.prefix)).map(({ ref }) => ref.slice(this.prefix.length));
  }
}

function threadOf({ configurable }: RunnableConfig): string {
  const threadId: unknown = configurable?.thread_id;
  return requireName('configurable.thread_id', typeof threadId === 'number' ? String(threadId) : threadId);
}

function namespaceOf({ configurable }: RunnableConfig): string | undefined {
  return configurable?.checkpoint_ns as string | undefined;
}
