import type { MigrationInterface, QueryRunner } from 'typeorm';

const HASH = 'text COLLATE "C" NOT NULL';

const TABLES = `
  CREATE TABLE blob_names (
    session_hash ${HASH}, id ${HASH}, seq bigint NOT NULL, owner_hash ${HASH}, PRIMARY KEY (session_hash, id, seq)
  );
  CREATE TABLE blobs (
    session_hash ${HASH}, upload ${HASH}, tenant_hash ${HASH}, owner_hash ${HASH}, begun_at bigint NOT NULL,
    bytes bigint NOT NULL, id text COLLATE "C", content_type text, digests bytea, damaged_part integer,
    fresh boolean NOT NULL, claimed_until bigint, due_at bigint, PRIMARY KEY (session_hash, upload)
  );
  CREATE INDEX blobs_by_id ON blobs (session_hash, id);
  CREATE INDEX blobs_of_owner ON blobs (tenant_hash, owner_hash);
  CREATE INDEX blobs_by_due ON blobs (due_at) WHERE due_at IS NOT NULL`;

export class AddBlobs1798500000100 implements MigrationInterface {
  readonly name = 'AddBlobs1798500000100';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
    for (const table of ['blob_names', 'blobs']) {
      await runner.query(`
        ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY;
        CREATE POLICY visible_rows ON ${table} FOR SELECT TO sessionlog_reader
          USING (owner_hash = (SELECT current_setting('sessionlog.owner', true)));
        GRANT SELECT ON ${table} TO sessionlog_reader`);
    }
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE blob_names, blobs');
  }
}
