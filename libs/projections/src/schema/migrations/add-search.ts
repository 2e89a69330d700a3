import type { MigrationInterface, QueryRunner } from 'typeorm';

const HASH = 'text COLLATE "C" NOT NULL';
const OF_TENANT = `tenant_hash = (SELECT current_setting('sessionlog.tenant', true))`;
const IN_REACH = `owner_hash = (SELECT current_setting('sessionlog.owner', true)) OR ${OF_TENANT}`;

/** The argument is an SQL expression. */
export const indexedThrough = (shard: string) =>
  `coalesce((SELECT k.position FROM search_checkpoints k WHERE k.shard = ${shard}), 0)`;

// Postgres's statistics would keep samples of words that have been erased. Every search reads the index's whole list
// of pending entries, and the file never gives that list's pages back, so it is kept short.
const TABLES = `
  CREATE TABLE search_checkpoints (shard integer PRIMARY KEY, position bigint NOT NULL);

  CREATE TABLE message_texts (
    seq bigint NOT NULL, position bigint NOT NULL, at bigint NOT NULL, generation bigint NOT NULL, nonce bigint NOT NULL,
    session_hash ${HASH}, tenant_hash ${HASH}, owner_hash ${HASH}, role text, id text, words tsvector, text text,
    PRIMARY KEY (session_hash, seq)
  );
  ALTER TABLE message_texts
    ALTER role SET STATISTICS 0, ALTER id SET STATISTICS 0, ALTER text SET STATISTICS 0, ALTER words SET STATISTICS 0;
  CREATE INDEX texts_of_owner ON message_texts (owner_hash, at, session_hash, seq) WHERE text IS NOT NULL;
  CREATE INDEX texts_of_tenant ON message_texts (tenant_hash, at, session_hash, seq) WHERE text IS NOT NULL;
  CREATE INDEX texts_to_index ON message_texts (tenant_hash, session_hash, seq) WHERE words IS NULL;
  CREATE INDEX texts_by_word ON message_texts USING gin (words) WITH (gin_pending_list_limit = 128) WHERE text IS NOT NULL`;

// Postgres's default compression gives up on a `tsvector`. With lz4, long messages take up to a fifth less room.
const COMPRESSION = `
  DO $$ BEGIN
    ALTER TABLE message_texts ALTER words SET COMPRESSION lz4;
  EXCEPTION WHEN feature_not_supported THEN NULL;
  END $$`;

// Under row-level security Postgres uses no index for `@@`, which is not leakproof. So rows are found through a view,
// which reads with its owner's rights, has the policy's condition as its own, and gives no text. They are then
// fetched from the table, under the policy. `IS TRUE` keeps the planner from choosing an index for that condition.
const READING = `
  CREATE VIEW search_entries AS
  SELECT session_hash, seq, tenant_hash, owner_hash, position, at, generation, words FROM message_texts
  WHERE text IS NOT NULL AND (${IN_REACH}) IS TRUE;

  CREATE FUNCTION indexed_through(integer) RETURNS bigint LANGUAGE sql STABLE SECURITY DEFINER
  RETURN ${indexedThrough('$1')};
  REVOKE ALL ON FUNCTION indexed_through FROM PUBLIC;
  GRANT EXECUTE ON FUNCTION indexed_through TO sessionlog_reader;

  ALTER TABLE message_texts ENABLE ROW LEVEL SECURITY;
  CREATE POLICY visible_rows ON message_texts FOR SELECT TO sessionlog_reader USING (${IN_REACH});
  CREATE POLICY tenants_rows ON disposals FOR SELECT TO sessionlog_reader USING (${OF_TENANT});
  GRANT SELECT ON message_texts, search_entries TO sessionlog_reader`;

const DOWN = `
  DROP POLICY tenants_rows ON disposals;
  DROP FUNCTION indexed_through;
  DROP VIEW search_entries;
  DROP TABLE search_checkpoints, message_texts`;

export class AddSearch1798600100000 implements MigrationInterface {
  readonly name = 'AddSearch1798600100000';

  async up(runner: QueryRunner): Promise<void> {
    for (const statement of [TABLES, COMPRESSION, READING]) await runner.query(statement);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(DOWN);
  }
}
