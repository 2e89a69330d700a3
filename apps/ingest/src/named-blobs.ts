import { Injectable } from '@nestjs/common';
import { BlobIndex, BlobReader, type Copy, Uploads } from '#blobs';
import { blobsOf, limits, type NewEvent, noShare, Outage, Refused, type SessionKey, tooLarge } from '#domain';
import { Shares } from '#shares';
import { inspectData, inspectDataInThread } from './inspect-data';

const idsIn = (events: readonly NewEvent[]) => [...new Set(events.flatMap(blobsOf))];

export const namesBlobs = ({ blobs, data_blob }: NewEvent) => data_blob !== undefined || Boolean(blobs?.length);

/** Refuses unless the commit after `position` may hold these events. Returns them as the rules need them. */
export type Admit = (position: number, events: readonly NewEvent[]) => Promise<readonly NewEvent[]>;

/** Sees to the blobs that an append names. */
@Injectable()
export class NamedBlobs {
  private readonly memory = new Shares({
    capacity: 4 * limits.dataBlobBytes,
    refusal: (over) => noShare('memory for large data', over),
  });
  /** An append is planned again when another has come first, and its data need not be read again. */
  private readonly inspected = new WeakMap<readonly NewEvent[], readonly NewEvent[]>();

  constructor(
    private readonly uploads: Uploads,
    private readonly reader: BlobReader,
    private readonly index: BlobIndex,
  ) {}

  /** For one turn of a session. A claim waits seconds before it fails, so the turn's other appends do not wait again. */
  admitting(key: SessionKey): Admit {
    let outage: Outage | undefined;
    return async (position, events) => {
      if (outage) throw outage;
      await this.uploads.claim(key, position, idsIn(events)).catch((error: unknown) => {
        if (error instanceof Outage) outage = error;
        throw error;
      });
      const inspected = this.inspected.get(events) ?? (await this.inspect(key, events));
      this.inspected.set(events, inspected);
      return inspected;
    };
  }

  /** What was uploaded again for a retry must not outlast a redaction of the first try. It goes in a day anyway. */
  async dropRepeated(key: SessionKey, events: readonly NewEvent[]): Promise<void> {
    await this.index.abandon(key, idsIn(events)).catch(() => undefined);
  }

  private async inspect(key: SessionKey, events: readonly NewEvent[]): Promise<NewEvent[]> {
    const { dataBlobBytes, dataBlobBytesPerRequest } = limits;
    const inspected = new Map<NewEvent, NewEvent>();
    let total = 0;
    for (const id of new Set(events.flatMap(({ data_blob }) => data_blob ?? []))) {
      const { blob } = await this.reader.read(key, id);
      if (blob.bytes > dataBlobBytes) throw tooLarge(`A data_blob may have ${dataBlobBytes} bytes.`, dataBlobBytes);
      if ((total += blob.bytes) > dataBlobBytesPerRequest)
        throw tooLarge(`One append's data_blobs may have ${dataBlobBytesPerRequest} bytes.`, dataBlobBytesPerRequest);

      const naming = events.filter(({ data_blob }) => data_blob === id);
      const verdict = await this.verdictOn(key, blob, naming);
      if ('code' in verdict) throw new Refused(verdict);
      naming.forEach((event, index) => inspected.set(event, { ...event, runnerEntry: verdict[index] }));
    }
    return events.map((event) => inspected.get(event) ?? event);
  }

  private async verdictOn(key: SessionKey, blob: Copy, naming: readonly NewEvent[]) {
    const inThread = blob.bytes > limits.requestBytes;
    // A thread counts as the largest data, so that there are never many.
    const holding = await this.memory.take(key.tenantHash, inThread ? limits.dataBlobBytes : blob.bytes);
    try {
      const data = new Uint8Array(blob.bytes);
      let at = 0;
      for await (const part of this.reader.parts(key, blob)) at += part.copy(data, at);
      // An event's own `data` is a view of the whole request, which a thread would get a copy of.
      const inspection = { data, events: naming.map((event) => ({ ...event, data: Buffer.alloc(0) })) };
      return await (inThread ? inspectDataInThread(inspection) : inspectData(inspection));
    } finally {
      holding.release();
    }
  }
}
