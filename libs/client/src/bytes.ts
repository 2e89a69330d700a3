import { invalidRequest } from './errors';
import type { BlobSource } from './types/blobs';

/** What can be sent again, and what can be read only once. */
export type Body = Uint8Array | Blob | AsyncIterable<Uint8Array>;

export function bodyOf(source: BlobSource): Body {
  if (typeof source === 'string') return new TextEncoder().encode(source);
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (typeof source === 'object' && source !== null) {
    if ('getReader' in source) return chunksIn(source);
    if ('stream' in source || Symbol.asyncIterator in source) return source;
    if ('byteLength' in source) return new Uint8Array(source);
  }
  throw invalidRequest('A blob must be given as a string, bytes, a Blob or a stream');
}

/** Undefined for a stream. */
export function sizeOf(body: Body): number | undefined {
  return ArrayBuffer.isView(body) ? body.length : 'stream' in body ? body.size : undefined;
}

export async function* chunksOf(body: Body): AsyncGenerator<Uint8Array, void> {
  for await (const chunk of ArrayBuffer.isView(body) ? [body] : 'stream' in body ? chunksIn(body.stream()) : body) {
    if (!ArrayBuffer.isView(chunk)) throw invalidRequest("A blob's stream must give bytes, not text or objects");
    yield chunk;
  }
}

/** Not every browser can iterate a stream. */
export async function* chunksIn(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array, void> {
  const reader = stream.getReader();
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

/** It asks for a chunk only when its reader does. */
export function streamOf(chunks: AsyncIterator<Uint8Array, unknown>): ReadableStream<Uint8Array> {
  return new ReadableStream(
    {
      async pull(controller) {
        const next = await chunks.next();
        if (next.done) controller.close();
        else controller.enqueue(next.value);
      },
      cancel: async () => void (await chunks.return?.()),
    },
    { highWaterMark: 0 },
  );
}

/** Every part but the last has `size` bytes. Each overwrites the one before. */
export async function* partsOf(body: Body, size: number): AsyncGenerator<{ data: Uint8Array; last: boolean }, void> {
  const part = new Uint8Array(Math.min(size, sizeOf(body) ?? size));
  let filled = 0;
  for await (let chunk of chunksOf(body)) {
    for (; filled + chunk.length > size; filled = 0) {
      part.set(chunk.subarray(0, size - filled), filled);
      chunk = chunk.subarray(size - filled);
      yield { data: part, last: false };
    }
    part.set(chunk, filled);
    filled += chunk.length;
  }
  yield { data: part.subarray(0, filled), last: true };
}

// Only the NATS transport needs these, so a browser never gets to them. With `btoa` and `atob`, a transfer adds 80 MiB.
declare const Buffer: {
  from(buffer: ArrayBufferLike, byteOffset: number, length: number): { toString(encoding: 'base64'): string };
  from(text: string, encoding: 'base64'): Uint8Array;
};
export const toBase64 = ({ buffer, byteOffset, length }: Uint8Array) =>
  Buffer.from(buffer, byteOffset, length).toString('base64');
export const fromBase64 = (text: string): Uint8Array => Buffer.from(text, 'base64');
