import type { RawEvent } from '../../types/events';
import { decodeRecord, digest, encodeRecord } from '../shared/encoding';
import type { RawNewEvent } from '../shared/writing';
import type { Packed } from './packing';

/** A thread's events. Each has an `id` by which a reader asks for just the ones that it needs. */
export const EVENT = {
  /** One version of one channel, stored once however many checkpoints share it. */
  value: 'langgraph.value',
  /** A checkpoint without its values. */
  checkpoint: 'langgraph.checkpoint',
  /** One task's writes. They have the `id` of their checkpoint. */
  writes: 'langgraph.writes',
  /** Names a namespace's greatest checkpoint id, which in a copied thread is not the last one written. */
  head: 'langgraph.head',
  /** A message as it first came, in whichever value or write. No other event has its text. */
  message: 'message',
  /** How a message differs in a later form, as when the reducer has given it an id. */
  variant: 'langgraph.variant',
  /** A list of messages that takes too many runs to repeat in each value. */
  list: 'langgraph.list',
} as const;

/** Of all records but heads. In format 1, each value and write held its messages itself. */
const FORMAT = 2;

export const idOf = {
  value: (ns: string, channel: string, version: string | number): string => digest([ns, channel, version]),
  checkpoint: (ns: string, checkpointId: string): string => digest([ns, checkpointId]),
  head: (ns: string): string => digest([ns]),
};

/** `count` messages in a row: those of the pool from this key on, or those of the list with this key from `offset` on. */
export type Run = [key: string, count: number, offset?: number];

/** A value without its messages. Each of `lists` fills one of the holes that they left. */
export type StoredValue = Packed & { lists?: Run[][] };

export interface CheckpointRecord {
  /** Left out for the root graph. */
  ns?: string;
  id: string;
  parent?: string;
  /** The channels that have a value, with their versions. Most of the others are triggers. */
  filled: [channel: string, version: string | number][];
  checkpoint: Packed;
  metadata: Packed;
}

export type Write = [index: number, channel: string, value: StoredValue];

export interface WritesRecord {
  task: string;
  path: string;
  writes: Write[];
  /** For writes that are too large for one event: what their events have in common, and how many they are. */
  split?: [key: string, events: number];
}

export interface HeadRecord {
  id: string;
}

type Readable = Pick<RawEvent, 'seq' | 'raw' | 'redacted'>;
type WriteOfFormat1 = { index: number; channel: string; value: Packed };

export function eventOf(type: string, id: string, record: object): RawNewEvent {
  return { type, id, raw: encodeRecord(record, type === EVENT.head ? 1 : FORMAT) };
}

export function recordOf<Shape>(ref: string, event: Readable): Shape {
  return decodeRecord<Shape>(ref, event, FORMAT);
}

export function headOf(ref: string, event: Readable): HeadRecord {
  return decodeRecord<HeadRecord>(ref, event);
}

export function valueOf(ref: string, event: Readable): StoredValue {
  const record = recordOf<StoredValue | { value: Packed }>(ref, event);
  return 'value' in record ? record.value : record;
}

export function writesOf(ref: string, event: Readable): WritesRecord {
  const record = recordOf<Omit<WritesRecord, 'writes'> & { writes: (Write | WriteOfFormat1)[] }>(ref, event);
  const writes = record.writes.map((it): Write => (Array.isArray(it) ? it : [it.index, it.channel, it.value]));
  return { ...record, writes };
}
