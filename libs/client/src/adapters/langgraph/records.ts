import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import { digest, fromBase64, toBase64 } from '../shared/encoding';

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
} as const;

/** The server takes 128 levels, a few of which are the record's own. */
const MAX_DEPTH = 120;

export const idOf = {
  value: (ns: string, channel: string, version: string | number): Promise<string> => digest([ns, channel, version]),
  checkpoint: (ns: string, checkpointId: string): Promise<string> => digest([ns, checkpointId]),
  head: (ns: string): Promise<string> => digest([ns]),
};

/** What the serializer made of a value: JSON stays readable in the log, and anything else is base64. */
export type Packed = { type: string; json: unknown } | { type: string; base64: string };

export interface ValueRecord {
  channel: string;
  value: Packed;
}

export interface CheckpointRecord {
  ns: string;
  id: string;
  parent?: string;
  /** The channels that have a value, with their versions. Most of the others are triggers. */
  filled: [channel: string, version: string | number][];
  checkpoint: Packed;
  metadata: Packed;
}

export interface WritesRecord {
  task: string;
  path: string;
  writes: { index: number; channel: string; value: Packed }[];
}

export interface HeadRecord {
  id: string;
}

export async function pack(serde: SerializerProtocol, value: unknown): Promise<Packed> {
  const [type, bytes] = await serde.dumpsTyped(value);
  const json = type === 'json' ? parseLosslessly(bytes) : undefined;
  return json === undefined ? { type, base64: toBase64(bytes) } : { type, json };
}

export function unpack<Value>(serde: SerializerProtocol, packed: Packed): Promise<Value> {
  const bytes = 'base64' in packed ? fromBase64(packed.base64) : new TextEncoder().encode(JSON.stringify(packed.json));
  return serde.loadsTyped(packed.type, bytes) as Promise<Value>;
}

/** A custom serializer may call "json" what is encrypted, or holds numbers that parsing would round. */
function parseLosslessly(bytes: Uint8Array): unknown {
  try {
    const text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
    const value: unknown = JSON.parse(text);
    return JSON.stringify(value) === text && depthOf(value) <= MAX_DEPTH ? value : undefined;
  } catch {
    return undefined;
  }
}

function depthOf(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  return 1 + Object.values(value).reduce<number>((deepest, member) => Math.max(deepest, depthOf(member)), 0);
}
