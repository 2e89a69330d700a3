import { createHash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { invalid, limits, Refused, type SessionKey, tooLarge } from '#domain';
import { ByteQuota } from '#governance';
import { BlobIndex } from './blob-index';
import { BlobReader } from './blob-reader';
import { Reindexing } from './reindexing';
import { BlobStore } from './store/blob-store';
import { digestOf, encodeManifest, type Manifest, partsOf, sizeOfPart } from './store/manifest';
import { newUpload, type ObjectName, type UploadAddress } from './store/upload-address';

/** One part of an upload. Without `upload`, it begins one. */
export interface Part {
  readonly upload?: string;
  readonly index?: number;
  readonly data: Buffer;
}

const { blobBytes, blobPartBytes } = limits;

const notOpen = () => new Refused({ code: 'NOT_FOUND', detail: 'The upload is finished, or has been dropped.' });
const surplus = () => new Refused(invalid('The upload has parts past this one, so it cannot be the last.'));

/** Stores blobs part by part. Any copy of a service can take the next part, since none remembers anything. */
@Injectable()
export class Uploads {
  constructor(
    private readonly store: BlobStore,
    private readonly index: BlobIndex,
    private readonly reader: BlobReader,
    private readonly reindexing: Reindexing,
    private readonly quota: ByteQuota,
  ) {}

  /** Any part but the last. Returns the upload. */
  add(key: SessionKey, part: Part): Promise<string> {
    if (part.data.length !== blobPartBytes)
      throw new Refused(invalid(`Every part but the last must have ${blobPartBytes} bytes.`));
    return this.withPart(key, part, (address) => Promise.resolve(address.upload));
  }

  /** The last part, which may be empty. The blob's id is that of what the store gives back. */
  async finish(key: SessionKey, last: Part, contentType: string): Promise<Manifest> {
    const [finished] = last.upload === undefined ? [] : await this.index.copies(key, { upload: last.upload });
    if (finished?.fresh) return finished;
    return this.withPart(key, last, async (address, bytes) => {
      const manifest = { ...(await this.digest(address, bytes)), bytes, content_type: contentType };
      await this.store.put(address, 'manifest', encodeManifest(manifest));
      if (await this.index.finish(address, manifest)) return manifest;
      const closed = await this.takeBack(address, 'manifest');
      throw (await this.index.extend(address, bytes)) ? surplus() : closed;
    });
  }

  /** For a fork, which shares no byte with its source. */
  async copy(source: SessionKey, target: SessionKey, id: string): Promise<void> {
    const { blob } = await this.reader.read(source, id);
    let part: Part | undefined;
    for await (const data of this.reader.parts(source, blob)) {
      part = { upload: part && (await this.add(target, part)), index: (part?.index ?? -1) + 1, data };
    }
    await this.finish(target, part ?? { data: Buffer.alloc(0) }, blob.content_type);
  }

  /** Refuses unless the commit that follows `position` may name all of these blobs. See `BlobIndex.claim`. */
  async claim(key: SessionKey, position: number, ids: readonly string[]): Promise<void> {
    const firstLacking = async () => {
      const claimed = new Set(await this.index.claim(key, position, ids));
      return ids.find((id) => !claimed.has(id));
    };
    const lacking = (await firstLacking()) && (await this.reindexing.session(key).then(firstLacking));
    if (lacking) throw new Refused(invalid(`The session has no blob ${lacking}. Upload it to this session first.`));
  }

  private async withPart<T>(
    key: SessionKey,
    { upload, index = 0, data }: Part,
    then: (address: UploadAddress & SessionKey, bytes: number) => Promise<T>,
  ): Promise<T> {
    const bytes = index * blobPartBytes + data.length;
    if (data.length > blobPartBytes) throw tooLarge(`A part may have ${blobPartBytes} bytes.`, blobPartBytes);
    if (bytes > blobBytes) throw tooLarge(`A blob may have ${blobBytes} bytes.`, blobBytes);
    const address = { ...key, upload: upload ?? newUpload(Date.now()) };
    if (!upload && index > 0) throw new Refused(invalid('upload is required for every part but the first.'));
    const counted = await this.quota.take(key, 0, Math.max(data.length, upload ? 0 : limits.leastBlobBytes));
    try {
      if (!upload) await this.index.begin(address);
      if (!(await this.index.extend(address, bytes))) throw notOpen();
    } finally {
      // It is in Postgres already, so the quota's next measurement has it, wherever the log's projection is.
      counted?.(0);
    }

    try {
      if (data.length > 0) await this.store.put(address, index, data);
      if (!(await this.index.extend(address, bytes))) throw await this.takeBack(address, index);
      return await then(address, bytes);
    } catch (error) {
      // The caller will never learn of this upload.
      if (!upload) await this.index.abort(address).catch(() => undefined);
      throw error;
    }
  }

  /** An erasure may have come and gone while the object was on its way. */
  private async takeBack(address: UploadAddress & SessionKey, name: ObjectName): Promise<Error> {
    const [finished] = await this.index.copies(address, { upload: address.upload });
    if (!finished) await this.store.delete(address, name);
    return notOpen();
  }

  private async digest(address: UploadAddress, bytes: number): Promise<Pick<Manifest, 'id' | 'digests'>> {
    const [whole, digests] = [createHash('sha256'), [] as Buffer[]];
    for (let index = 0; index < partsOf(bytes); index++) {
      const part = await this.store.get(address, index);
      if (part?.length !== sizeOfPart(bytes, index))
        throw new Refused(invalid(`Part ${index} of the upload is missing, or was first sent with another size.`));
      whole.update(part);
      digests.push(digestOf(part));
    }
    return { id: whole.digest('hex'), digests: Buffer.concat(digests) };
  }
}
