import type { RunnableConfig } from '@langchain/core/runnables';
import { BaseCheckpointSaver, getCheckpointId, WRITES_IDX_MAP } from '@langchain/langgraph-checkpoint';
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
import { canonicalJson, encodeRecord } from '../shared/encoding';
import { HistoryError } from '../shared/history-error';
import { listAll } from '../shared/listing';
import { requireName, type AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { retryOnRedaction, unlessRedacted } from '../shared/redaction';
import { Serial } from '../shared/serial';
import { appendAll, erase, type RawNewEvent } from '../shared/writing';
import { readLineage } from './lineage';
import { EVENT, idOf, pack } from './records';
import type { CheckpointRecord, ValueRecord, WritesRecord } from './records';
import { ThreadReader, type StoredCheckpoint } from './thread-reader';
import { configOf, Tuples } from './tuples';

export interface SessionlogSaverOptions extends AdapterOptions {
  serde?: SerializerProtocol;
}

/** A LangGraph checkpointer. Each thread is the session `langgraph/<thread_id>`. */
export class SessionlogSaver extends BaseCheckpointSaver {
  private readonly prefix: string;
  private readonly writes = new Serial();

  constructor(private readonly options: SessionlogSaverOptions) {
    super(options.serde);
    this.prefix = options.prefix ?? 'langgraph/';
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    if (config.configurable?.thread_id === undefined) return undefined;
    return retryOnRedaction(async () => {
      const tuples = this.open(threadOf(config));
      const stored = await tuples.reader.checkpoint(namespaceOf(config) ?? '', getCheckpointId(config));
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
    const [threadId, ns, { id }] = [threadOf(config), namespaceOf(config) ?? '', checkpoint];
    const { channel_values: values, ...rest } = checkpoint;
    const filledOf = (versions: ChannelVersions) =>
      Object.entries(versions).filter(([it]) => Object.hasOwn(values, it));
    // All are packed before the first wait, after which the run may change them.
    const [packedCheckpoint, packedMetadata, events] = await Promise.all([
      pack(this.serde, rest),
      pack(this.serde, metadata),
      Promise.all(
        filledOf(newVersions).map(async ([channel, version]) => {
          const record: ValueRecord = { channel, value: await pack(this.serde, values[channel]) };
          return eventOf(EVENT.value, await idOf.value(ns, channel, version), record);
        }),
      ),
    ]);
    const record: CheckpointRecord = {
      ns,
      id,
      parent: getCheckpointId(config) || undefined,
      filled: filledOf(checkpoint.channel_versions),
      checkpoint: packedCheckpoint,
      metadata: packedMetadata,
    };
    // After its values, so that a put which takes several requests is never seen in part.
    events.push(eventOf(EVENT.checkpoint, await idOf.checkpoint(ns, id), record));

    const ref = this.prefix + threadId;
    const headId = await idOf.head(ns);
    await this.writes.run(headId + ref, async () => {
      const greatest = await this.greatestId(ref, ns, headId);
      if (greatest === undefined || greatest < id) events.push(eventOf(EVENT.head, headId, { id }));
      await appendAll(this.options, ref, events);
    });
    return configOf(threadId, ns, id);
  }

  async putWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, taskPath = ''): Promise<void> {
    const ref = this.prefix + threadOf(config);
    const checkpointId = requireName('configurable.checkpoint_id', config.configurable?.checkpoint_id);
    if (writes.length === 0) return;
    const packed = writes.map(async ([channel, value], position) => ({
      index: Object.hasOwn(WRITES_IDX_MAP, channel) ? (WRITES_IDX_MAP[channel] ?? position) : position,
      channel,
      value: await pack(this.serde, value),
    }));
    // A task's later writes replace its earlier interrupts and resumes, so they must arrive in order.
    const record = Promise.all(packed).then((all): WritesRecord => ({ task: taskId, path: taskPath, writes: all }));
    const stored = this.writes.run(taskId + ref, async () => {
      const id = await idOf.checkpoint(namespaceOf(config) ?? '', checkpointId);
      await appendAll(this.options, ref, [eventOf(EVENT.writes, id, await record)]);
    });
    await Promise.all([record, stored]);
  }

  async deleteThread(threadId: string): Promise<void> {
    await erase(this.options, this.prefix + threadOf({ configurable: { thread_id: threadId } }));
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
    return Math.floor(super.getNextVersion(current)) + Math.random() / 2;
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

  /** Undefined too if a redaction has left no way to tell, so that the next checkpoint becomes the latest. */
  private async greatestId(ref: string, ns: string, headId: string): Promise<string | undefined> {
    const reader = new ThreadReader(new Reading(this.options, ref));
    const head = await reader.reading.latestRetained({ type: EVENT.head, id: headId });
    return (
      head &&
      reader.namedBy(head, ns).catch((error: unknown) => {
        if (head.redacted && error instanceof HistoryError) return undefined;
        throw error;
      })
    );
  }

  private open(threadId: string): Tuples {
    return new Tuples(new ThreadReader(new Reading(this.options, this.prefix + threadId)), threadId, this.serde);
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

function eventOf(type: string, id: string, record: object): RawNewEvent {
  return { type, id, raw: encodeRecord(record) };
}
