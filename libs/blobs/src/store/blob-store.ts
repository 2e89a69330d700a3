import { Injectable } from '@nestjs/common';
import { Misconfigured, noShare, Outage, type SessionAddress } from '#domain';
import { Shares } from '#shares';
import { decodeManifest, isPartOf, type Manifest } from './manifest';
import { Objects } from './objects';
import { StoreChoice } from './store-choice';
import { keyOf, type ObjectName, parseKey, prefixOf, type UploadAddress } from './upload-address';

/** An upload as the store lists it. */
export interface StoredUpload extends UploadAddress {
  readonly objects: ObjectName[];
}

/** Each holds a part. */
const MOST_FETCHES_AT_ONCE = 16;

/** The parts and manifests of uploads, in whichever store the deployment has. */
@Injectable()
export class BlobStore {
  private readonly fetches = new Shares({
    capacity: MOST_FETCHES_AT_ONCE,
    refusal: (over) => noShare('blob reads', over),
  });

  constructor(
    private readonly objects: Objects,
    private readonly choice: StoreChoice,
  ) {}

  /** Stops the start of a service whose settings name the wrong store. One that is down does not. */
  async refuseWrongStore(): Promise<void> {
    await this.choice.check().catch((error: unknown) => {
      if (!(error instanceof Outage)) throw error;
    });
  }

  async put(address: UploadAddress, name: ObjectName, bytes: Buffer): Promise<void> {
    await this.ready({ toWrite: true });
    await this.objects.put(keyOf(address, name), bytes, address.tenantHash);
  }

  async get(address: UploadAddress, name: ObjectName): Promise<Buffer | null> {
    await this.ready();
    return this.fetches.run(address.tenantHash, () => this.objects.get(keyOf(address, name)));
  }

  /** Null if it is missing or damaged. */
  async manifest(address: UploadAddress): Promise<Manifest | null> {
    const bytes = await this.get(address, 'manifest');
    return bytes && decodeManifest(bytes);
  }

  /** Null if it is missing or damaged. */
  async part(address: UploadAddress, manifest: Manifest, index: number): Promise<Buffer | null> {
    const part = await this.get(address, index);
    return part && isPartOf(manifest, index, part) ? part : null;
  }

  async delete(address: UploadAddress, name: ObjectName): Promise<void> {
    await this.ready();
    await this.objects.delete(keyOf(address, name));
  }

  /** Those of a session, or just the one. */
  async uploadsOf(address: SessionAddress, upload?: string): Promise<StoredUpload[]> {
    const keys: string[] = [];
    await this.ready();
    for await (const page of this.objects.list(prefixOf(address) + (upload ? `${upload}/` : '')))
      for (const key of page) keys.push(key);
    return uploadsIn(keys);
  }

  /** Of all sessions, in pages. One upload's objects may be spread over several. */
  async *allUploads(): AsyncGenerator<StoredUpload[]> {
    await this.ready();
    for await (const keys of this.objects.list('')) yield uploadsIn(keys);
  }

  /** Throws unless a restore may fill the store. */
  refuseIfOwned(): Promise<void> {
    return this.choice.refuseIfOwned();
  }

  /** For a restore, during which the deployment has no id yet. */
  async restore(key: string, bytes: Buffer): Promise<void> {
    if (!parseKey(key)) throw new Error(`The backup has the unknown object ${key}.`);
    await this.choice.record();
    await this.objects.put(key, bytes);
  }

  private async ready({ toWrite = false } = {}): Promise<void> {
    try {
      await this.choice.check();
      if (toWrite) await this.choice.record();
    } catch (error) {
      throw error instanceof Misconfigured ? new Outage('The settings name the wrong store for blobs.', error) : error;
    }
  }
}

function uploadsIn(keys: readonly string[]): StoredUpload[] {
  const uploads = new Map<string, StoredUpload>();
  for (const { address, name } of keys.flatMap((key) => parseKey(key) ?? [])) {
    const upload = uploads.get(address.upload) ?? { ...address, objects: [] };
    uploads.set(address.upload, upload);
    upload.objects.push(name);
  }
  return [...uploads.values()];
}
