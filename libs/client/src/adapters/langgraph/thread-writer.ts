import { WRITES_IDX_MAP } from '@langchain/langgraph-checkpoint';
import type {
  ChannelVersions,
  Checkpoint,
  CheckpointMetadata,
  PendingWrite,
  SerializerProtocol,
} from '@langchain/langgraph-checkpoint';
import { limits } from '../../limits';
import { randomKey } from '../../random-key';
import type { RawNewEvent } from '../shared/writing';
import type { Appender } from './appender';
import type { Call } from './batch';
import { defaultSerde, type Form } from './messages/forms';
import { takeMessages } from './messages/holes';
import { formsOf } from './messages/likeness';
import type { PoolWriter } from './messages/pool-writer';
import { pack, type Packed } from './packing';
import { EVENT, eventOf, idOf } from './records';
import type { CheckpointRecord, Run, StoredValue, Write, WritesRecord } from './records';

/** A value as it was when it was handed over. The run may change the original after the first wait. */
interface Copy {
  readonly channel: string;
  readonly hasMessages: boolean;
  readonly parts: Promise<[rest: Packed, lists: Form[][]]>;
}

/** At three bytes a character, the most that UTF-8 needs. */
const MAX_EVENT_CHARS = limits.dataBlobBytes / 3;

/** Stores each call whole or not at all: the record that makes it visible comes after all that it names. */
export class ThreadWriter {
  constructor(
    private readonly ref: string,
    private readonly serde: SerializerProtocol,
    private readonly appender: Appender,
  ) {}

  async put(
    { ns, parent }: { ns: string; parent: string | undefined },
    { id, channel_values: values, ...rest }: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<void> {
    const filledOf = (versions: ChannelVersions) =>
      Object.entries(versions).filter(([it]) => Object.hasOwn(values, it));
    const filled = filledOf(rest.channel_versions);
    const changed = filledOf(newVersions).map(([channel, version]) => ({
      version,
      ...this.copy(channel, values[channel]),
    }));
    const packed = Promise.all([pack(this.serde, rest), pack(this.serde, metadata)]);

    const eventsOf: Call['eventsOf'] = async (pool, greatestId) => {
      if (pool?.isEmpty) {
        // In a thread of format 1, the conversation so far comes before its new message.
        const unchanged = filled.filter(([channel]) => !Object.hasOwn(newVersions, channel));
        for (const [channel] of unchanged) await storedValue(this.copy(channel, values[channel]), pool);
      }
      const events: RawNewEvent[] = [];
      for (const copy of changed) {
        events.push(eventOf(EVENT.value, idOf.value(ns, copy.channel, copy.version), await storedValue(copy, pool)));
      }
      const [checkpoint, packedMetadata] = await packed;
      const record: CheckpointRecord = {
        ns: ns || undefined,
        id,
        parent,
        filled,
        checkpoint,
        metadata: packedMetadata,
      };
      events.push(eventOf(EVENT.checkpoint, idOf.checkpoint(ns, id), record));
      const greatest = await greatestId(ns);
      if (greatest === undefined || greatest < id) events.push(eventOf(EVENT.head, idOf.head(ns), { id }));
      return events;
    };
    await Promise.all([packed, this.store(changed, { eventsOf, startsAfresh: parent === undefined })]);
  }

  /** A task's later writes replace its earlier interrupts and resumes, so they must arrive in order. */
  putWrites(
    ns: string,
    checkpointId: string,
    pending: readonly PendingWrite[],
    task: string,
    path: string,
  ): Promise<void> {
    const copies = pending.map(([channel, value]) => this.copy(channel, value));
    const eventsOf: Call['eventsOf'] = async (pool) => {
      const writes: Write[] = [];
      for (const [position, copy] of copies.entries()) {
        const { channel } = copy;
        const index = Object.hasOwn(WRITES_IDX_MAP, channel) ? (WRITES_IDX_MAP[channel] ?? position) : position;
        writes.push([index, channel, await storedValue(copy, pool)]);
      }
      const id = idOf.checkpoint(ns, checkpointId);
      const event = eventOf(EVENT.writes, id, { task, path, writes } satisfies WritesRecord);
      if (event.raw.length <= MAX_EVENT_CHARS) return [event];
      const split: WritesRecord['split'] = [randomKey(), writes.length];
      return writes.map((write) =>
        eventOf(EVENT.writes, id, { task, path, writes: [write], split } satisfies WritesRecord),
      );
    };
    return this.store(copies, { eventsOf });
  }

  private copy(channel: string, value: unknown): Copy {
    const { rest, lists } = takeMessages(channel, value, this.serde !== defaultSerde);
    const forms = Promise.all(lists.map(formsOf));
    return { channel, hasMessages: lists.length > 0, parts: Promise.all([pack(this.serde, rest), forms]) };
  }

  private async store(copies: readonly Copy[], call: Omit<Call, 'hasMessages'>): Promise<void> {
    const hasMessages = copies.some((copy) => copy.hasMessages);
    await Promise.all([this.appender.store(this.ref, { ...call, hasMessages }), ...copies.map(({ parts }) => parts)]);
  }
}

async function storedValue({ channel, parts }: Copy, pool: PoolWriter | undefined): Promise<StoredValue> {
  const [rest, forms] = await parts;
  if (!pool || forms.length === 0) return rest;
  const lists: Run[][] = [];
  for (const list of forms) lists.push(await pool.add(channel, list));
  return { ...rest, lists };
}
