import { Injectable } from '@nestjs/common';
import { BlobIndex, BlobReader, type Copy, Uploads } from '#blobs';
import {
  blobsOf,
  invalid,
  isRunnerEntry,
  limits,
  type NewEvent,
  noShare,
  Refused,
  type SessionKey,
  tooLarge,
} from '#domain';
import { outline, parseKeepingRaw } from '#json';
import { Shares } from '#shares';

const idsIn = (events: readonly NewEvent[]) => [...new Set(events.flatMap(blobsOf))];

export const namesBlobs = ({ blobs, data_blob }: NewEvent) => data_blob !== undefined || Boolean(blobs?.length);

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

  /** Refuses unless the commit after `position` may hold these events. Returns them as the rules need them. */
  async admit(key: SessionKey, position: number, events: readonly NewEvent[]): Promise<readonly NewEvent[]> {
    await this.uploads.claim(key, position, idsIn(events));
    const inspected = this.inspected.get(events) ?? (await this.inspect(key, events));
    this.inspected.set(events, inspected);
    return inspected;
  }

  /** What was uploaded again for a retry must not outlast a redaction of the first try. It goes in a day anyway. */
  async dropRepeated(key: SessionKey, events: readonly NewEvent[]): Promise<void> {
    await this.index.abandon(key, idsIn(events)).catch(() => undefined);
  }

  private async inspect(key: SessionKey, events: readonly NewEvent[]): Promise<NewEvent[]> {
    const { dataBlobBytes, dataBlobBytesPerRequest } = limits;
    const inspected = [...events];
    let total = 0;
    for (const id of new Set(events.flatMap(({ data_blob }) => data_blob ?? []))) {
      const { blob } = await this.reader.read(key, id);
      if (blob.bytes > dataBlobBytes) throw tooLarge(`A data_blob may have ${dataBlobBytes} bytes.`, dataBlobBytes);
      if ((total += blob.bytes) > dataBlobBytesPerRequest)
        throw tooLarge(`One append's data_blobs may have ${dataBlobBytesPerRequest} bytes.`, dataBlobBytesPerRequest);

      await this.withData(key, blob, (data) => {
        let found: unknown;
        const outlineOnce: typeof outline = (_, names) => (found ??= outline(data, names));
        for (const [index, event] of events.entries())
          if (event.data_blob === id) inspected[index] = { ...event, runnerEntry: isRunnerEntry(event, outlineOnce) };
      });
    }
    return inspected;
  }

  private async withData(key: SessionKey, blob: Copy, use: (data: Buffer) => void): Promise<void> {
    const holding = await this.memory.take(key.tenantHash, blob.bytes);
    try {
      const data = Buffer.allocUnsafe(blob.bytes);
      let at = 0;
      for await (const part of this.reader.parts(key, blob)) at += part.copy(data, at);
      refuseUnlessJson(data, blob.id);
      use(data);
    } finally {
      holding.release();
    }
  }
}

function refuseUnlessJson(data: Buffer, id: string): void {
  try {
    parseKeepingRaw(data, []);
  } catch (error) {
    if (!(error instanceof Refused) || error.refusal.code !== 'INVALID_REQUEST') throw error;
    throw new Refused(invalid(`The data_blob ${id} must be one JSON text in UTF-8.`));
  }
}
