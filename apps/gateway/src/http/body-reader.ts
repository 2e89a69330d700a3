import type { Readable } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { tooLarge } from '#contracts';
import { limits, Outage } from '#domain';

/** Of all the requests that have not been answered yet. */
const MOST_HELD_BYTES = 128 * 1024 * 1024;
/** Smaller bodies are bounded by the number of connections, and are not worth counting. */
const COUNTED_FROM_BYTES = 16 * 1024;
/** A client that is cut off while it sends may never read the refusal, so this much is read and thrown away. */
const MOST_DISCARDED_BYTES = 64 * 1024 * 1024;

type Done = (error?: Error) => void;

/**
 * A `preParsing` hook that reads the body as bytes, within the limit of one request and of the whole gateway.
 * Whatever its type claims, a body is JSON: tokens never travel in cookies, so a form post gains nothing by that.
 */
export function bodyReader() {
  let heldBytes = 0;

  return (request: FastifyRequest, reply: FastifyReply, stream: Readable, done: Done): void => {
    if (request.method === 'GET') return done();
    const chunks: Buffer[] = [];
    let [size, counted] = [0, 0];
    let refusal: Error | undefined;
    let finished = false;
    const finish = (error: Error | undefined) => {
      if (finished) return;
      finished = true;
      request.body = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
      done(error);
    };

    stream.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > limits.requestBytes) {
        refusal ??= tooLarge(`A request may have ${limits.requestBytes} bytes.`, limits.requestBytes);
      } else if (!refusal && size >= COUNTED_FROM_BYTES && !reply.raw.closed) {
        if (counted === 0) reply.raw.once('close', () => (heldBytes -= counted));
        heldBytes += size - counted;
        counted = size;
        if (heldBytes > MOST_HELD_BYTES) refusal = new Outage('The gateway is overloaded. Nothing was stored.');
      }
      if (!refusal) return void chunks.push(chunk);
      chunks.length = 0;
      if (size > MOST_DISCARDED_BYTES) finish(refusal);
    });
    stream.on('end', () => finish(refusal));
    stream.on('error', (error) => finish(new Outage('The request was cut short.', error)));
  };
}
