import type { BlobStore } from '#blobs';
import {
  BLOB_STREAM,
  type BrokerSettings,
  buckets,
  type Bus,
  isLogStream,
  provision,
  readLayout,
  setRestoring,
  Stream,
} from '#broker';
import { Outage } from '#domain';
import { Commit } from '#log';
import type { OnProgress } from '../on-progress';
import { BLOBS, loadBlobs } from './blobs';
import { type Dump, SIDE_STREAMS, streamFile } from './dump';
import { checksumOf, readStreamFile } from './stream-file';

export async function checkDump(dump: Dump, folder: string): Promise<void> {
  for (const { name, sha256 } of dump.streams) {
    if (!isOurs(name) && name !== BLOBS) throw new Error(`The backup names the unknown stream ${name}.`);
    const file = streamFile(folder, name);
    if ((await checksumOf(file)) !== sha256) throw new Error(`${file} is damaged: it does not match its checksum.`);
  }
}

const isOurs = (stream: string) => isLogStream(stream) || SIDE_STREAMS.includes(stream);

/** Removes the streams of a deployment that has stored nothing, or of a restore that was interrupted. Refuses any other. */
export async function clearForRestore(bus: Bus): Promise<void> {
  const manager = await bus.connection.jetstreamManager();
  const meta = `KV_${buckets.meta}`;
  const ours = [];
  for await (const stream of manager.streams.list())
    if (isOurs(stream.config.name) || stream.config.name === BLOB_STREAM) ours.push(stream);

  const hasMeta = ours.some(({ config }) => config.name === meta);
  const interrupted = hasMeta && (await readLayout(bus)).layout?.restoring;
  const used = ours.find(({ config, state }) => !config.name.startsWith('KV_') && state.messages > 0);
  if (used && !interrupted) {
    throw new Error(
      `There is data here already, in ${used.config.name}. Restore into a new --data-dir, or an empty NATS.`,
    );
  }
  // The record of an interrupted restore goes last.
  for (const { config } of ours) if (config.name !== meta) await manager.streams.delete(config.name);
  if (hasMeta) await manager.streams.delete(meta);
}

/** Until it has finished, no service starts on the streams. */
export async function loadDump(
  bus: Bus,
  settings: BrokerSettings,
  blobs: BlobStore,
  dump: Dump,
  folder: string,
  onProgress: OnProgress,
): Promise<void> {
  await provision(bus, { ...settings, shards: dump.shards }, dump.shards);
  await setRestoring(bus, dump.shards, true);
  for (const { name, messages } of dump.streams) {
    // It speaks of positions and of the Postgres that goes with them, and a restored log has others.
    if (name === `KV_${buckets.meta}`) continue;
    let done = 0;
    const [file, onLoaded] = [streamFile(folder, name), (count = 1) => onProgress(name, (done += count), messages)];
    await (name === BLOBS
      ? loadBlobs(blobs, file, onLoaded)
      : loadStream(new Stream(bus, name, false), file, onLoaded));
  }
  await setRestoring(bus, dump.shards, false);
}

/** Nobody else writes, so each position is known in advance, and a whole batch can be on its way at once. */
async function loadStream(stream: Stream, file: string, onBatch: (count: number) => void): Promise<void> {
  const snapshots = new Map<string, number>();
  let last = await stream.lastPosition();

  for await (const batch of readStreamFile(file)) {
    const published = batch.map(async ({ subject, bytes }) => {
      const position = ++last;
      const commit = isLogStream(stream.name) ? Commit.tryDecode(bytes) : null;
      if (commit?.attributes) snapshots.set(subject, position);
      const stored = await stream.publish(subject, commit?.relocated(snapshots.get(subject) ?? 0) ?? bytes);
      if (stored !== position)
        throw new Outage(`Something else is writing to ${stream.name}. Stop it, and restore again.`);
    });
    await Promise.all(published);
    onBatch(batch.length);
  }
}
