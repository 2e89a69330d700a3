import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { invalid, Outage, Refused, tooLarge } from '#domain';
import type { Holding } from '#shares';

/** A smaller body is bounded by the number of requests, and does not wait behind large ones. */
const COUNTED_FROM_BYTES = 16 * 1024;
export const STALLED_MS = 10_000;
export const MOST_READING_MS = 120_000;

export const stalled = () => new Outage('The body of the request stalled. Nothing was done.');

/**
 * Reads a body of up to `mostBytes`, unpacked. A large one is left on its socket until `reserve` has given it room.
 * Whatever its type claims, a body is JSON: tokens never travel in cookies, so a form post gains nothing by that.
 */
export function readBody(
  request: IncomingMessage,
  mostBytes: number,
  reserve: (bytes: number) => Promise<Holding>,
): Buffer | Promise<Buffer> {
  const tooLong = () => tooLarge(`This request may have ${mostBytes} bytes.`, mostBytes);
  const declared = Number(request.headers['content-length'] ?? mostBytes);
  const packed = isGzipped(request);
  if (declared > mostBytes) throw tooLong();
  // Most bodies come with their headers, and need neither a timer nor listeners.
  if (!packed && declared < COUNTED_FROM_BYTES && request.readableLength === declared) {
    const body = request.read() as Buffer;
    request.resume();
    return body;
  }
  const gunzip = packed ? request.pipe(createGunzip()) : null;
  const source: Readable = gunzip ?? request;

  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let room: Promise<Holding> | undefined;
    let stall: NodeJS.Timeout | undefined;
    const endAtMs = performance.now() + MOST_READING_MS;

    const watch = () => {
      stall = setTimeout(() => fail(stalled()), STALLED_MS);
    };
    const fail = (error: Error) => {
      clearTimeout(stall);
      chunks.length = 0;
      source.off('data', take).off('end', end);
      request.unpipe();
      gunzip?.destroy();
      reject(error);
    };
    const take = (chunk: Buffer) => {
      size += chunk.length;
      if (size > mostBytes) return fail(tooLong());
      if (performance.now() > endAtMs) return fail(stalled());
      chunks.push(chunk);
      if (room || size < COUNTED_FROM_BYTES) return void stall?.refresh();

      clearTimeout(stall);
      source.pause();
      room = reserve(packed ? mostBytes : declared);
      room.then(() => {
        if (source.readableEnded || chunks.length === 0) return;
        watch();
        source.resume();
      }, fail);
    };
    const end = () => {
      clearTimeout(stall);
      const body = chunks.length === 1 ? (chunks.pop() as Buffer) : Buffer.concat(chunks.splice(0));
      if (!room) return resolve(body);
      room.then((holding) => {
        holding.resize(size);
        resolve(body);
      }, reject);
    };

    if (request.destroyed) return fail(new Outage('The request was cut short.'));
    watch();
    source.on('data', take).on('end', end);
    request.on('error', (error) => fail(new Outage('The request was cut short.', error)));
    gunzip?.on('error', () => fail(new Refused(invalid('The body is not valid gzip.'))));
  });
}

export function hasBody({ headers }: IncomingMessage): boolean {
  return headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0;
}

export function isGzipped({ headers }: IncomingMessage): boolean {
  const encoding = headers['content-encoding']?.trim().toLowerCase() || 'identity';
  if (['identity', 'gzip', 'x-gzip'].includes(encoding)) return encoding !== 'identity';
  throw new Refused({ code: 'UNSUPPORTED_MEDIA_TYPE', detail: 'Content-Encoding must be gzip, or absent.' });
}
