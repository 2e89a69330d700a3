import type { DraftSize } from '#domain';

/**
 * One message of a draft. Numbers are big-endian.
 *
 *     format u8 | first index u32 | bytes of all the draft's chunks so far u32 | each chunk: bytes u32 | JSON
 */
const FORMAT = 1;
const CHUNKS_AT = 9;
export const CHUNK_HEADER_BYTES = 4;

export interface DraftPart extends DraftSize {
  readonly firstIndex: number;
  readonly chunks: readonly Buffer[];
}

export function encodePart({ nextIndex, bytes, chunks }: Omit<DraftPart, 'firstIndex'>): Buffer {
  const message = Buffer.allocUnsafe(chunks.reduce((sum, { length }) => sum + CHUNK_HEADER_BYTES + length, CHUNKS_AT));
  message[0] = FORMAT;
  let at = message.writeUInt32BE(bytes, message.writeUInt32BE(nextIndex - chunks.length, 1));
  for (const chunk of chunks) at += CHUNK_HEADER_BYTES + chunk.copy(message, message.writeUInt32BE(chunk.length, at));
  return message;
}

/** Null for a format that this release does not know. */
export function decodePart(message: Buffer): DraftPart | null {
  if (message[0] !== FORMAT || message.length < CHUNKS_AT) return null;
  const chunks: Buffer[] = [];
  for (let at = CHUNKS_AT; at + CHUNK_HEADER_BYTES <= message.length;) {
    const start = at + CHUNK_HEADER_BYTES;
    chunks.push(message.subarray(start, (at = start + message.readUInt32BE(at))));
  }
  const firstIndex = message.readUInt32BE(1);
  return { firstIndex, nextIndex: firstIndex + chunks.length, bytes: message.readUInt32BE(5), chunks };
}
