import type { Msg } from 'nats';

/** What arrives on a `Bus`, whether it came through NATS or from this process. */
export type Message = Pick<Msg, 'subject' | 'data' | 'reply' | 'headers'>;

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** For the answers of NATS and of our own services, which need no checking. */
export function jsonIn<Value>({ data }: Message): Value {
  return JSON.parse(asBuffer(data).toString()) as Value;
}
