import { Injectable } from '@nestjs/common';
import { BlobReader, partsOf } from '#blobs';
import { limits, Refused, type RetentionWindow, type SessionKey } from '#domain';
import { Histories, type History } from '#projections';
import { ALL_GENERATIONS, readableOf } from './generation-span';

/** In an export's cursor, where an event's cursor stands otherwise: the next part of a blob. */
const PLACE = /^blob ([\da-f]{64}) (\d{1,3})$/;

const placeAt = (id: string, part: number) => `blob ${id} ${part}`;

export const isBlobPlace = (place: string) => PLACE.test(place);

async function firstFrom(history: History | null, window: RetentionWindow, fromId: string) {
  return history?.firstBlob(fromId, await readableOf(history, ALL_GENERATIONS, window));
}

/** Where a session's export goes on after its events. Empty if it has no blobs. */
export async function firstBlobPlace(history: History | null, window: RetentionWindow, fromId = ''): Promise<string> {
  const id = await firstFrom(history, window, fromId);
  return id ? placeAt(id, 0) : '';
}

/** The blobs of a session's retained events, in the order of their ids, with a record for each part. */
@Injectable()
export class BlobExport {
  constructor(
    private readonly histories: Histories,
    private readonly reader: BlobReader,
  ) {}

  /** The record at this place, unless its blob has been removed, and the next place. That is empty at the end. */
  async next(key: SessionKey, window: RetentionWindow, place: string): Promise<{ record?: object; place: string }> {
    const [, id = '', digits] = PLACE.exec(place) ?? [];
    const found = await this.read(key, id, Number(digits));
    // After the read, so that a blob which has just been removed is not taken for lost.
    return this.histories.read(key, async (history) => {
      const record = (await firstFrom(history, window, id)) === id ? found.record : undefined;
      if (record && found.hasMore) return { record, place: placeAt(id, Number(digits) + 1) };
      return { record, place: await firstBlobPlace(history, window, `${id}.`) };
    });
  }

  /** One blob that is lost must not keep a principal from all the rest. */
  private async read(key: SessionKey, id: string, index: number): Promise<{ record: object; hasMore: boolean }> {
    const about = { ref: key.ref, blob: id, offset: index * limits.blobPartBytes };
    try {
      const { blob, part } = await this.reader.read(key, id, index);
      const record = { ...about, bytes: blob.bytes, content_type: blob.content_type, data: part.toString('base64') };
      return { record, hasMore: index + 1 < partsOf(blob.bytes) };
    } catch (error) {
      if (!(error instanceof Refused && error.refusal.code === 'DATA_LOSS')) throw error;
      return { record: { ...about, lost: true }, hasMore: false };
    }
  }
}
