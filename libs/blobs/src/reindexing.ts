import { Injectable } from '@nestjs/common';
import type { SessionAddress } from '#domain';
import { type BlobRow, Database, keyColumns } from '#projections';
import { BlobStore, type StoredUpload } from './store/blob-store';
import { begunAtMs } from './store/upload-address';

const ADOPT = `
  INSERT INTO blobs SELECT * FROM json_populate_recordset(NULL::blobs, $1) ON CONFLICT DO NOTHING`;

// An upload that an older Postgres has as open may have been finished since.
const DESCRIBE = `
  UPDATE blobs SET id = $3, bytes = $4, content_type = $5, digests = $6 WHERE session_hash = $1 AND upload = $2`;

/**
 * Tells the index of what only the store has, as after a restore or the loss of Postgres. Nothing says that such an
 * upload was not erased, so it is never fresh: it stays only if an event names it.
 */
@Injectable()
export class Reindexing {
  constructor(
    private readonly store: BlobStore,
    private readonly database: Database,
  ) {}

  /** Leaves it to the sweep, or to the first read, to find out which blob each one is. */
  async all(): Promise<void> {
    for await (const uploads of this.store.allUploads()) {
      while (uploads.length > 0) await this.database.dataSource.query(ADOPT, [adoptedRows(uploads.splice(-1000))]);
    }
  }

  /** Returns what the store has of the session. */
  async session(address: SessionAddress): Promise<StoredUpload[]> {
    const stored = await this.store.uploadsOf(address);
    if (stored.length === 0) return stored;
    const query = <Rows>(text: string, values: unknown[]) => this.database.queryFor<Rows>(address, text, values);
    await query(ADOPT, [adoptedRows(stored)]);

    const select = 'SELECT upload FROM blobs WHERE session_hash = $1 AND id IS NULL';
    const unknown = new Set((await query<BlobRow[]>(select, [address.sessionHash])).map(({ upload }) => upload));
    for (const each of stored) {
      const manifest =
        unknown.has(each.upload) && each.objects.includes('manifest') && (await this.store.manifest(each));
      if (!manifest) continue;
      const { id, bytes, content_type, digests } = manifest;
      await query(DESCRIBE, [each.sessionHash, each.upload, id, bytes, content_type, digests]);
    }
    return stored;
  }
}

function adoptedRows(uploads: readonly StoredUpload[]): string {
  const rows = uploads.map(({ upload, ...address }) => {
    return { ...keyColumns(address), upload, begun_at: begunAtMs(upload), bytes: 0, fresh: false, due_at: 0 };
  });
  return JSON.stringify(rows satisfies Partial<BlobRow>[]);
}
