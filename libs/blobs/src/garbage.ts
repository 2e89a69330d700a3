import type { BlobRow } from '#projections';
import type { StoredUpload } from './store/blob-store';
import { partsOf } from './store/manifest';

export type Candidate = Pick<BlobRow, 'upload' | 'id' | 'bytes' | 'fresh' | 'claimed_until'> & {
  readonly named: boolean;
};

/** It has a manifest and every part. Whether those are sound is not known. */
export function isWhole(stored: StoredUpload | undefined, bytes: number): boolean {
  const objects = new Set(stored?.objects);
  return objects.has('manifest') && Array.from({ length: partsOf(bytes) }).every((_, index) => objects.has(index));
}

/** Those of a session's uploads that nothing waits for, and that no event needs. Of a named blob, the newest stays. */
export function garbageOf(rows: readonly Candidate[], stored: readonly StoredUpload[], nowMs: number): string[] {
  const listed = new Map(stored.map((each) => [each.upload, each]));
  const newestWhole = new Map<string | null, string>();
  for (const { id, upload, bytes } of rows) {
    if (upload > (newestWhole.get(id) ?? '') && isWhole(listed.get(upload), bytes)) newestWhole.set(id, upload);
  }
  return rows.flatMap(({ upload, id, named, fresh, claimed_until }) => {
    const awaited = fresh || (claimed_until ?? 0) > nowMs;
    const needed = named && (newestWhole.get(id) ?? upload) === upload;
    return awaited || needed ? [] : upload;
  });
}
