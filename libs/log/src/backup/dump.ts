import { join } from 'node:path';
import { Feed } from '../feed';
import type { Log } from '../log';
import { type StoredMessage, Stream } from '../stream';
import { AUDIT_STREAM, buckets } from '../subjects';
import { checksumOf, writeStreamFile } from './stream-file';

/** Messages without their positions, so that it loads into any NATS, with any number of replicas. */
export interface Dump {
  readonly shards: number;
  readonly streams: readonly { readonly name: string; readonly messages: number; readonly sha256: string }[];
}

export type OnCopied = (stream: string, done: number, total: number) => void;

const FEED_WAIT_MS = 500;

export const SIDE_STREAMS = [...Object.values(buckets).map((bucket) => `KV_${bucket}`), AUDIT_STREAM];

export const streamFile = (folder: string, stream: string) => join(folder, `${stream}.gz`);

/**
 * Writes may go on, but nothing may be purged meanwhile: the dump would have the gap, and not the record that explains
 * it. The shards go first, so that the bindings that their commits name exist by the time those are copied.
 */
export async function dumpLog(log: Log, folder: string, onCopied: OnCopied): Promise<Dump> {
  const streams = [];
  for (const stream of [...log.streams, ...SIDE_STREAMS.map((name) => new Stream(log.bus, name, false))]) {
    const file = streamFile(folder, stream.name);
    let messages = 0;
    await writeStreamFile(
      file,
      messagesOf(log, stream, (count, total) => onCopied(stream.name, (messages += count), total)),
    );
    streams.push({ name: stream.name, messages, sha256: await checksumOf(file) });
  }
  return { shards: log.streams.length, streams };
}

async function* messagesOf(
  log: Log,
  stream: Stream,
  onBatch: (count: number, total: number) => void,
): AsyncGenerator<StoredMessage[]> {
  const { state } = await stream.info();
  // A bucket's entry that is replaced meanwhile moves past the old end, so a bucket is read until nothing follows.
  const end = stream.name.startsWith('KV_') ? Infinity : state.last_seq;
  const feed = await Feed.open(log.bus, stream, 0);
  try {
    for (let position = 0; position < end && (await stream.next('>', position));) {
      const batch = await feed.next(FEED_WAIT_MS);
      position = batch.at(-1)?.position ?? position;
      // An empty message marks a deleted key.
      const wanted = batch.filter((message) => message.position <= end && message.bytes.length > 0);
      onBatch(wanted.length, state.messages);
      yield wanted;
    }
  } finally {
    feed.close();
  }
}
