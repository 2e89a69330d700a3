import type { IncomingMessage } from 'node:http';
import { PassThrough } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { invalid, limits, Outage, Refused, tooLarge } from '#domain';
import { isGzipped, MOST_READING_MS, stalled, STALLED_MS } from './body-reader';

const tooLong = () => tooLarge(`A blob may have ${limits.blobBytes} bytes.`, limits.blobBytes);

/** The size of the buffer that `bodyParts` needs. Throws if the request says that it is too large. */
export function partBytesOf(request: IncomingMessage): number {
  const declared = Number(request.headers['content-length'] ?? limits.blobBytes);
  if (declared > limits.blobBytes) throw tooLong();
  return isGzipped(request) ? limits.blobPartBytes : Math.min(declared, limits.blobPartBytes);
}

/** An upload's body, unpacked. No more is read until the next part is asked for, which overwrites the one before. */
export async function* bodyParts(request: IncomingMessage): AsyncGenerator<{ data: Buffer; last: boolean }> {
  const part = Buffer.allocUnsafe(partBytesOf(request));
  let [filled, total] = [0, 0];
  let dueAtMs = performance.now() + MOST_READING_MS;
  for await (let chunk of chunksOf(request)) {
    if (performance.now() > dueAtMs) throw stalled();
    if ((total += chunk.length) > limits.blobBytes) throw tooLong();
    while (filled + chunk.length > part.length) {
      chunk = chunk.subarray(chunk.copy(part, filled));
      filled = 0;
      yield { data: part, last: false };
      dueAtMs = performance.now() + MOST_READING_MS;
    }
    filled += chunk.copy(part, filled);
  }
  yield { data: part.subarray(0, filled), last: true };
}

/** It reads through a stream of its own, so that a failure leaves the connection open for the answer. */
async function* chunksOf(request: IncomingMessage): AsyncGenerator<Buffer> {
  const source = request.pipe(isGzipped(request) ? createGunzip() : new PassThrough());
  const cutShort = (cause?: unknown) => source.destroy(new Outage('The request was cut short.', cause));
  source.on('error', () => undefined);
  if (request.on('error', cutShort).destroyed) cutShort();

  const watch = () => setTimeout(() => source.destroy(stalled()), STALLED_MS);
  let stall = watch();
  try {
    for await (const chunk of source) {
      clearTimeout(stall);
      yield chunk as Buffer;
      stall = watch();
    }
  } catch (error) {
    throw error instanceof Outage ? error : new Refused(invalid('The body is not valid gzip.'));
  } finally {
    clearTimeout(stall);
    request.unpipe();
  }
}
