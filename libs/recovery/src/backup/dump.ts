import { join } from 'node:path';
import { AUDIT_STREAM, buckets, type Bus, readAll, type Shards, STAND_IN_STREAM, Stream } from '#broker';
import type { OnProgress } from '../on-progress';
import { checksumOf, writeStreamFile } from './stream-file';

/** Messages without their positions, so that it loads into any NATS, with any number of replicas. */
export interface Dump {
  readonly shards: number;
  readonly streams: readonly DumpedStream[];
}

export interface DumpedStream {
  readonly name: string;
  readonly messages: number;
  readonly sha256: string;
}

export const SIDE_STREAMS = [...Object.values(buckets).map((bucket) => `KV_${bucket}`), AUDIT_STREAM, STAND_IN_STREAM];

export const streamFile = (folder: string, stream: string) => join(folder, `${stream}.gz`);

/**
 * Writes may go on, but nothing may be purged meanwhile: the dump would have the gap, and not the record that explains
 * it. The shards go first, so that the bindings that their commits name exist by the time those are copied.
 */
export async function dumpLog(bus: Bus, shards: Shards, folder: string, onProgress: OnProgress): Promise<Dump> {
  const streams = [];
  for (const stream of [...shards.streams, ...SIDE_STREAMS.map((name) => new Stream(bus, name, false))]) {
    const file = streamFile(folder, stream.name);
    let messages = 0;
    const total = (await stream.info()).state.messages;
    const batches = async function* () {
      for await (const batch of readAll(bus, stream)) {
        // An empty message marks a deleted key.
        const wanted = batch.filter(({ bytes }) => bytes.length > 0);
        onProgress(stream.name, (messages += wanted.length), total);
        yield wanted;
      }
    };
    await writeStreamFile(file, batches());
    streams.push({ name: stream.name, messages, sha256: await checksumOf(file) });
  }
  return { shards: shards.streams.length, streams };
}
