import type { UIMessage, UIMessageChunk } from 'ai';
import { decodeRecord } from '../shared/encoding';
import type { MirroredEvent } from '../shared/mirror';
import type { RawNewEvent } from '../shared/parts';
import { PLACEHOLDER } from '../shared/redaction';
import { Assembly, closed } from './assemble';
import { EVENT, readRecord, storeEvent, type MessageRecord, type MessageState } from './chat-log';
import { blobsOf } from './files';

export interface Entry {
  /** With its files as they are stored. */
  message: UIMessage;
  state?: MessageState;
  /** The event that completed it. */
  seq: number;
  /** The events that hold its content. */
  seqs: number[];
}

/** An answer that has begun and has no end in the log: it is being written, or its server has died. */
export interface OpenAnswer {
  holder: string;
  /** Unknown if its marker is redacted. */
  epoch?: number;
}

export function messageEvent({ id, role, metadata, parts }: UIMessage, state?: MessageState): RawNewEvent {
  const record = { id, role, metadata, parts, state };
  const blobs = blobsOf(record);
  return { ...storeEvent(EVENT.message, id, record), role, ...(blobs.length > 0 && { blobs }) };
}

export function placeholder(id: string, role: string | null | undefined): UIMessage {
  return { id, role: (role ?? 'assistant') as UIMessage['role'], parts: [{ type: 'text', text: PLACEHOLDER }] };
}

/** What a chat's events amount to. */
export class Transcript {
  readonly entries: Entry[] = [];
  open: OpenAnswer | undefined;
  /** What each edit, regeneration or continuation dropped, and from which place on. */
  private readonly dropped: { from: number; entries: Entry[] }[] = [];
  private readonly droppedById = new Map<string, Entry>();
  private readonly places = new Map<string, number>();

  static async of(ref: string, events: readonly MirroredEvent[]): Promise<Transcript> {
    const transcript = new Transcript();
    const recordings = recordingsIn(events);
    for (const event of events) {
      const recording = event.type === EVENT.start ? recordings.get(event.id) : undefined;
      if (recording) await transcript.addRecording(ref, event, recording);
      else transcript.apply(ref, event);
    }
    return transcript;
  }

  get messages(): UIMessage[] {
    return this.entries.map(({ message }) => message);
  }

  /** -1 if the chat does not have it. */
  placeOf(messageId: string): number {
    return this.places.get(messageId) ?? -1;
  }

  /** A message as it last was, even if it has been dropped since. */
  lastVersionOf(messageId: string): Entry | undefined {
    return this.entries[this.placeOf(messageId)] ?? this.droppedById.get(messageId);
  }

  /** The events of a message and of its earlier versions: what stood in its place, and what followed that. */
  versionsOf(messageId: string): number[] {
    const place = this.placeOf(messageId);
    const earlier = this.dropped.flatMap(({ from, entries }) =>
      entries.filter(({ message }, index) => message.id === messageId || (from <= place && from + index >= place)),
    );
    return [...earlier, ...this.entries.slice(place, place + 1)].flatMap(({ seqs }) => seqs);
  }

  private apply(ref: string, event: MirroredEvent): void {
    const { type, seq, redacted } = event;
    const id = event.id ?? `event-${seq}`;
    if (type === EVENT.message) {
      this.open = undefined;
      if (redacted) return this.put({ message: placeholder(id, event.role), state: 'removed', seq, seqs: [seq] });
      const { role, metadata, parts, state } = readRecord<MessageRecord>(ref, event);
      this.put({ message: { id, role, ...(metadata !== undefined && { metadata }), parts }, state, seq, seqs: [seq] });
    } else if (type === EVENT.rewind) {
      if (!redacted) readRecord(ref, event);
      this.open = undefined;
      this.dropFrom(id);
    } else if (type === EVENT.start) {
      this.open = { holder: id, epoch: redacted ? undefined : readRecord<OpenAnswer>(ref, event).epoch };
    } else if (type === EVENT.end) {
      this.open = undefined;
    }
  }

  /** An answer of `recordUIMessageStream`, which has only its chunks. */
  private async addRecording(ref: string, start: MirroredEvent, events: MirroredEvent[]): Promise<void> {
    if (!start.redacted) decodeRecord(ref, start);
    const chunks = events.filter(({ type }) => type === EVENT.chunk);
    if (chunks.length === 0) return;
    const kept = chunks.filter(({ redacted }) => !redacted);
    const answer = new Assembly(kept.map(({ raw }) => JSON.parse(raw) as UIMessageChunk));
    const id = answer.messageId ?? start.id ?? `event-${start.seq}`;
    // The chunk that names the message stays when it is removed, so that later events can refer to it.
    const content = chunks.slice(answer.chunks[0]?.type === 'start' ? 1 : 0);
    const where = { seq: (events.at(-1) ?? start).seq, seqs: [start, ...content].map(({ seq }) => seq) };

    const earlier = this.entries[this.placeOf(id)];
    if (kept.length < chunks.length || earlier?.state === 'removed') {
      return this.put({ message: placeholder(id, 'assistant'), state: 'removed', ...where });
    }
    // An answer that goes on with a message repeats it, before a second start. Those of version 0.1 do not.
    const repeats = answer.chunks.filter(({ type }) => type === 'start').length > 1;
    const message = await answer.message(id, repeats ? undefined : earlier?.message);
    const isWhole = events.at(-1)?.type === EVENT.end;
    this.put(isWhole ? { message, ...where } : { message: closed(message), state: 'interrupted', ...where });
  }

  private put(entry: Entry): void {
    this.dropFrom(entry.message.id);
    this.places.set(entry.message.id, this.entries.push(entry) - 1);
  }

  private dropFrom(messageId: string): void {
    const from = this.placeOf(messageId);
    if (from === -1) return;
    const entries = this.entries.splice(from);
    for (const entry of entries) {
      this.places.delete(entry.message.id);
      this.droppedById.set(entry.message.id, entry);
    }
    this.dropped.push({ from, entries });
  }
}

/** The events that follow each start of `recordUIMessageStream`. Only the store's starts have a role. */
function recordingsIn(events: readonly MirroredEvent[]): Map<MirroredEvent['id'], MirroredEvent[]> {
  const recordings = new Map<MirroredEvent['id'], MirroredEvent[]>();
  for (const event of events) {
    if (event.type === EVENT.start && !event.role) recordings.set(event.id, []);
    if (event.type === EVENT.chunk || event.type === EVENT.end) recordings.get(event.id)?.push(event);
  }
  return recordings;
}
