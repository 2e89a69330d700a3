import { Injectable } from '@nestjs/common';
import { type Refusal, Refused, type SessionKey } from '#domain';
import { BlobIndex, type Copy } from './blob-index';
import { isWhole } from './garbage';
import { Reindexing } from './reindexing';
import { BlobStore } from './store/blob-store';
import { partsOf } from './store/manifest';

/** Reading more would keep the first byte waiting too long. */
const MOST_CHECKED_PARTS = 8;

const blobLost = (id: string): Refusal => ({
  code: 'DATA_LOSS',
  detail: `The blob ${id} is missing or damaged. Uploading the same bytes again mends it.`,
  missing: null,
  resume_cursor: null,
});

/** Gives a blob's right bytes, or `DATA_LOSS`. Whether the caller may have them is for the caller to decide. */
@Injectable()
export class BlobReader {
  constructor(
    private readonly store: BlobStore,
    private readonly index: BlobIndex,
    private readonly reindexing: Reindexing,
  ) {}

  /** With one of its parts, which is empty past the end. */
  read(key: SessionKey, id: string, index = Infinity): Promise<{ blob: Copy; part: Buffer }> {
    return this.fromAnyCopy(key, id, async (blob) => {
      const part = index < partsOf(blob.bytes) ? await this.partOf(key, blob, index) : Buffer.alloc(0);
      return part && { blob, part };
    });
  }

  async *parts(key: SessionKey, { id, bytes }: Copy): AsyncGenerator<Buffer> {
    for (let index = 0; index < partsOf(bytes); index++) yield (await this.read(key, id, index)).part;
  }

  /**
   * For an answer that cannot report a failure once it has begun. Throws if a part is missing, or if one of these is
   * damaged that comes early or has been found so before.
   */
  async checkAhead(key: SessionKey, id: string, firstPart: number, lastPart: number): Promise<void> {
    await this.fromAnyCopy(key, id, async (blob) => {
      const count = Math.min(lastPart + 1, partsOf(blob.bytes)) - firstPart;
      const checked = Array.from({ length: Math.min(count, MOST_CHECKED_PARTS) }, (_, index) => firstPart + index);
      const { damaged_part: damaged } = blob;
      if (damaged !== null && damaged >= firstPart && damaged <= lastPart) checked.unshift(damaged);
      for (const index of checked) if (!(await this.partOf(key, blob, index))) return null;
      return (
        count <= MOST_CHECKED_PARTS || isWhole((await this.store.uploadsOf(key, blob.upload))[0], blob.bytes) || null
      );
    });
  }

  private async partOf(key: SessionKey, blob: Copy, index: number): Promise<Buffer | null> {
    const address = { ...key, upload: blob.upload };
    const part = await this.store.part(address, blob, index);
    if (!part && blob.damaged_part !== index) await this.index.noteDamage(address, index);
    return part;
  }

  private async fromAnyCopy<T>(key: SessionKey, id: string, read: (copy: Copy) => Promise<T | null>): Promise<T> {
    const tried = new Set<string>();
    for (const reindexed of [false, true]) {
      if (reindexed) await this.reindexing.session(key);
      for (const copy of await this.index.copies(key, { id })) {
        const found = tried.has(copy.upload) ? null : await read(copy);
        if (found) return found;
        tried.add(copy.upload);
      }
    }
    throw new Refused(blobLost(id));
  }
}
