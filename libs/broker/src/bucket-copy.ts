import { z } from 'zod';
import { parseJson } from '#json';
import type { Bus } from './bus';
import { readAll } from './ordered-reader';
import type { Stream } from './stream';

/** One key's record, as the JSON text that the bucket holds. Of two, that with the higher version is the later. */
export interface BucketEntry {
  readonly key: string;
  readonly version: number;
  readonly record: string;
}

/** Where a bucket's entries are kept a second time. */
export interface SecondCopy {
  entries(bucket: string): AsyncIterable<BucketEntry[]>;
  /** Keeps each entry unless it has a later one. */
  save(bucket: string, entries: readonly BucketEntry[]): Promise<void>;
}

const SAVED_AT_ONCE = 1000;

/** What every record has beside its value. 0.1.0 wrote no version. */
const envelope = z.object({ format: z.number(), version: z.number().catch(0) });

export const subjectOf = (bucket: string, key: string) => `$KV.${bucket}.${key}`;

/** Null for what no release writes: damage, or the empty value with which NATS's own tools delete a key. */
export function entryOf(key: string, bytes: Buffer | undefined): BucketEntry | null {
  const record = bytes?.toString() ?? '';
  const { data } = envelope.safeParse(parseJson(record));
  return data ? { key, record, version: data.version } : null;
}

/** The entries that only one of the two copies has, or has in a later version. */
export async function differences(bus: Bus, stream: Stream, bucket: string, copy: SecondCopy) {
  const unsaved = new Map<string, BucketEntry>();
  for await (const messages of readAll(bus, stream)) {
    for (const { subject, bytes } of messages) {
      const entry = entryOf(subject.slice(subjectOf(bucket, '').length), bytes);
      if (entry) unsaved.set(entry.key, entry);
    }
  }
  const lost: BucketEntry[] = [];
  for await (const entries of copy.entries(bucket)) {
    for (const saved of entries) {
      const version = unsaved.get(saved.key)?.version ?? -1;
      if (version <= saved.version) unsaved.delete(saved.key);
      // It may have been written after the bucket was read.
      if (version < saved.version && (await revisionBefore(stream, bucket, saved)) !== null) lost.push(saved);
    }
  }
  return { lost, unsaved: [...unsaved.values()] };
}

/** Gives each of the two copies what only the other has. Returns how many entries the bucket got back. */
export async function reconcile(bus: Bus, stream: Stream, bucket: string, copy: SecondCopy): Promise<number> {
  const { lost, unsaved } = await differences(bus, stream, bucket, copy);
  let restored = 0;
  for (const entry of lost) {
    for (
      let at = await revisionBefore(stream, bucket, entry);
      at !== null;
      at = await revisionBefore(stream, bucket, entry)
    ) {
      if ((await stream.force(subjectOf(bucket, entry.key), Buffer.from(entry.record), at)) !== null) restored += 1;
    }
  }
  while (unsaved.length > 0) await copy.save(bucket, unsaved.splice(0, SAVED_AT_ONCE));
  return restored;
}

/** The position of what the bucket has under the entry's key, or null unless that is older than the entry. */
async function revisionBefore(stream: Stream, bucket: string, { key, version }: BucketEntry): Promise<number | null> {
  const current = await stream.last(subjectOf(bucket, key));
  return (entryOf(key, current?.bytes)?.version ?? -1) < version ? (current?.position ?? 0) : null;
}
