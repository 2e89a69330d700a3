import { hash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Bus } from './bus';
import { BrokerSettings } from './host';
import { Room } from './room';
import { Stream } from './stream';
import { BLOB_BUCKET, BLOB_STREAM, blobSubject } from './subjects';

const paddedBase64Url = (bytes: Buffer) => bytes.toString('base64').replaceAll('+', '-').replaceAll('/', '_');

/** Where NATS's clients put a random id, this has the key, so that a session's objects can be listed by subject. */
const chunkIdOf = (key: string) => key.replaceAll('/', '.');
const chunkSubjectOf = (key: string) => blobSubject('C', chunkIdOf(key));
const infoSubjectOf = (key: string) => blobSubject('M', paddedBase64Url(Buffer.from(key)));

/**
 * A bucket of JetStream's object store, whose objects have one chunk each. NATS's tools can read it. The client's own
 * class is of no use here: it deletes without overwriting, keeps a deleted object's name, and cannot list by prefix.
 */
@Injectable()
export class ObjectStore {
  readonly name = "JetStream's object store";
  private readonly stream: Stream;

  constructor(
    bus: Bus,
    settings: BrokerSettings,
    private readonly room: Room,
  ) {
    this.stream = new Stream(bus, BLOB_STREAM, settings.replicas === 1);
  }

  /** An object that is there already stays as it is. */
  async put(key: string, bytes: Buffer, tenant?: string): Promise<void> {
    await this.room.take('ordinary', bytes.length, 'blobs');
    await this.stream.publish(chunkSubjectOf(key), bytes, 0, tenant);
    const info = {
      ...{ bucket: BLOB_BUCKET, name: key, nuid: chunkIdOf(key), size: bytes.length, chunks: 1 },
      ...{ digest: `SHA-256=${paddedBase64Url(hash('sha256', bytes, 'buffer'))}`, mtime: new Date().toISOString() },
    };
    await this.stream.publish(infoSubjectOf(key), Buffer.from(JSON.stringify(info)), 0, tenant);
  }

  async get(key: string): Promise<Buffer | null> {
    const chunk = await this.stream.last(chunkSubjectOf(key));
    // NATS keeps each block that it has read in memory for some seconds, unless a reader gets to the block's end by
    // position. The end is nearly always a chunk's record. Without this, reading 256 MiB adds 180 MiB or more to NATS.
    if (chunk) await this.stream.at(chunk.position + 1);
    return chunk?.bytes ?? null;
  }

  async *list(prefix: string): AsyncGenerator<string[]> {
    const keyAt = chunkSubjectOf('').length;
    for await (const page of this.stream.subjectPages(`${chunkSubjectOf(prefix)}>`))
      yield page.map(([subject]) => subject.slice(keyAt).replaceAll('.', '/'));
  }

  /** Overwrites it. The chunk goes last, since only that is listed. */
  async delete(key: string): Promise<void> {
    for (const subject of [infoSubjectOf(key), chunkSubjectOf(key)]) {
      const message = await this.stream.last(subject);
      // NATS lists a message that fails its checksum, but does not say where it is.
      await (message ? this.stream.erase(message.position) : this.stream.purge(subject));
    }
  }
}
