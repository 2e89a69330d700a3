import { MoreThan } from 'typeorm';
import type { BucketEntry, SecondCopy } from '#broker';
import type { Database } from './database';
import { BucketEntryRow } from './schema/entities';

const PAGE_ENTRIES = 1000;

const SAVE = `
  INSERT INTO bucket_entries SELECT $1, * FROM json_to_recordset($2) AS given(key text, version bigint, record text)
  ON CONFLICT (bucket, key) DO UPDATE SET version = excluded.version, record = excluded.record
  WHERE excluded.version > bucket_entries.version`;

export class BucketEntries implements SecondCopy {
  constructor(private readonly database: Database) {}

  async *entries(bucket: string): AsyncGenerator<BucketEntry[]> {
    for (let after: string | undefined = ''; after !== undefined;) {
      const rows: BucketEntryRow[] = await this.database.dataSource.manager.find(BucketEntryRow, {
        where: { bucket, key: MoreThan(after) },
        order: { key: 'ASC' },
        take: PAGE_ENTRIES,
      });
      yield rows;
      after = rows[PAGE_ENTRIES - 1]?.key;
    }
  }

  async save(bucket: string, entries: readonly BucketEntry[]): Promise<void> {
    await this.database.dataSource.query(SAVE, [bucket, JSON.stringify(entries)]);
  }
}
