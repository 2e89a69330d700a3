import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import { fromBase64, toBase64 } from '../shared/encoding';

/** The server takes 128 levels, a few of which are the record's own. */
const MAX_DEPTH = 120;

/** What the serializer made of a value: JSON stays readable in the log, and anything else is base64. */
export type Packed = { json: unknown } | { type: string; base64: string };

export async function pack(serde: SerializerProtocol, value: unknown): Promise<Packed> {
  const [type, bytes] = await serde.dumpsTyped(value);
  const json = type === 'json' ? parseLosslessly(bytes) : undefined;
  return json === undefined ? { type, base64: toBase64(bytes) } : { json };
}

export function unpack<Value>(serde: SerializerProtocol, packed: Packed): Promise<Value> {
  if ('base64' in packed) return serde.loadsTyped(packed.type, fromBase64(packed.base64)) as Promise<Value>;
  return serde.loadsTyped('json', new TextEncoder().encode(JSON.stringify(packed.json))) as Promise<Value>;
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
