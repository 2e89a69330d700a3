import type { MigrationInterface, QueryRunner } from 'typeorm';

const HASH = 'text COLLATE "C" NOT NULL';

const UP = `
  ALTER TABLE checkpoints ADD fence bigint NOT NULL DEFAULT 0, ADD log_kept_through bigint,
    ADD missed_through bigint NOT NULL DEFAULT 0, ADD scrubbed_through ${HASH} DEFAULT '';

  CREATE TABLE divergences (
    session_hash ${HASH} PRIMARY KEY, tenant_hash ${HASH}, owner_hash ${HASH}, shard integer NOT NULL,
    kind text NOT NULL, attempt uuid
  );
  ALTER TABLE divergences ENABLE ROW LEVEL SECURITY;
  CREATE POLICY visible_rows ON divergences FOR SELECT TO sessionlog_reader
    USING (owner_hash = (SELECT current_setting('sessionlog.owner', true)));
  GRANT SELECT ON divergences TO sessionlog_reader;

  CREATE TABLE bucket_entries (
    bucket ${HASH}, key ${HASH}, version bigint NOT NULL, record text NOT NULL, PRIMARY KEY (bucket, key)
  );
  CREATE TABLE pairing (
    single boolean PRIMARY KEY DEFAULT true, id uuid NOT NULL, succession integer NOT NULL
  )`;

const DOWN = `
  DROP TABLE divergences, bucket_entries, pairing;
  ALTER TABLE checkpoints DROP fence, DROP log_kept_through, DROP missed_through, DROP scrubbed_through`;

export class CreateMendingTables1798200000000 implements MigrationInterface {
  readonly name = 'CreateMendingTables1798200000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(UP);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(DOWN);
  }
}
