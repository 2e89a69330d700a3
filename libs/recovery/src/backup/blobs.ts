import { type BlobStore, keyOf, type StoredUpload } from '#blobs';
import type { OnProgress } from '../on-progress';
import { type DumpedStream, streamFile } from './dump';
import { checksumOf, type Message, readStreamFile, writeStreamFile } from './stream-file';

/** The blobs' objects make a file like a stream's, with their keys for subjects. It loads into either kind of store. */
export const BLOBS = 'BLOBS';

/** After the log, so that it has every blob that an event there names. Nothing may be destroyed meanwhile. */
export async function dumpBlobs(store: BlobStore, folder: string, onProgress: OnProgress): Promise<DumpedStream> {
  let messages = 0;
  async function* objects(): AsyncGenerator<Message[]> {
    // All are listed before any is read, since an upload's manifest may come in a later page than its parts.
    const listed: StoredUpload[] = [];
    for await (const uploads of store.allUploads()) for (const upload of uploads) listed.push(upload);
    const finished = new Set(listed.filter((each) => each.objects.includes('manifest')).map(({ upload }) => upload));
    const wanted = listed.filter(({ upload }) => finished.has(upload));
    const total = wanted.reduce((sum, each) => sum + each.objects.length, 0);

    for (const upload of wanted) {
      for (const name of upload.objects) {
        const bytes = await store.get(upload, name);
        if (!bytes) continue;
        onProgress(BLOBS, ++messages, total);
        yield [{ subject: keyOf(upload, name), bytes }];
      }
    }
  }
  const file = streamFile(folder, BLOBS);
  await writeStreamFile(file, objects());
  return { name: BLOBS, messages, sha256: await checksumOf(file) };
}

export async function loadBlobs(store: BlobStore, file: string, onObject: () => void): Promise<void> {
  for await (const batch of readStreamFile(file)) {
    for (const { subject, bytes } of batch) await store.restore(subject, bytes).then(() => onObject());
  }
}
