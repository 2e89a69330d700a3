import type { MigrationInterface, QueryRunner } from 'typeorm';

const HASH = 'text COLLATE "C" NOT NULL';
const OF_TENANT = `tenant_hash = (SELECT current_setting('sessionlog.tenant', true))`;

/** When the last event of a generation was stored. The arguments are SQL expressions. */
export const generationEnd = (sessionHash: string, generation: string) => `(
  SELECT c.at FROM commits c WHERE c.session_hash = ${sessionHash} AND c.events > 0 AND c.last_seq >= coalesce(
    (SELECT g.last_seq FROM generations g WHERE g.session_hash = ${sessionHash} AND g.generation = ${generation}),
    (SELECT o.last_seq FROM sessions o WHERE o.session_hash = ${sessionHash}))
  ORDER BY c.last_seq LIMIT 1)`;

const TABLES = `
  ALTER TABLE sessions ADD lease_due_at bigint;
  UPDATE sessions SET lease_due_at = (progress->>'leaseExpiresAtMs')::bigint
  WHERE current AND progress->>'leaseExpiresAtMs' IS NOT NULL;
  CREATE INDEX sessions_by_lease ON sessions (tenant_hash, lease_due_at) WHERE lease_due_at IS NOT NULL;

  CREATE TABLE feed_checkpoints (shard integer PRIMARY KEY, position bigint NOT NULL);

  CREATE TABLE feed_changes (
    position bigint NOT NULL, rank bigint NOT NULL, commit bigint NOT NULL, at bigint NOT NULL, nonce bigint NOT NULL, first_seq bigint,
    last_seq bigint, shard integer NOT NULL, step integer NOT NULL, tenant_hash ${HASH}, session_hash ${HASH},
    kind text NOT NULL, session text, tags integer[], details json, PRIMARY KEY (tenant_hash, shard, position, rank)
  );
  CREATE INDEX feed_changes_of_session ON feed_changes (session_hash, commit);

  CREATE TABLE feed_sessions (
    session_hash ${HASH}, session text NOT NULL, position bigint NOT NULL, PRIMARY KEY (session_hash, session)
  );

  CREATE TABLE feed_forgotten (
    tenant_hash ${HASH}, shard integer NOT NULL, position bigint NOT NULL, session text NOT NULL, at bigint NOT NULL,
    recorded_at bigint NOT NULL, PRIMARY KEY (tenant_hash, shard, position)
  );
  CREATE INDEX feed_forgotten_by_time ON feed_forgotten (recorded_at);

  CREATE TABLE feed_shards (
    shard integer PRIMARY KEY, last_tombstone bigint NOT NULL DEFAULT 0, missed_through bigint NOT NULL DEFAULT 0,
    expired_at bigint NOT NULL DEFAULT 0, disowned integer NOT NULL DEFAULT 0
  )`;

// A view reads with its owner's rights. `feed_commits` has a setting of its own, so that the other reads of a whole
// tenant still reach no event.
const READING = `
  CREATE VIEW feed_state AS
  SELECT shard, (SELECT id FROM pairing) AS log_id, least(c.position, coalesce(f.position, 0)) AS position,
    coalesce(last_tombstone, 0) AS last_tombstone, coalesce(s.missed_through, 0) AS missed_through,
    coalesce(expired_at, 0) AS expired_at, coalesce(disowned, 0) AS disowned
  FROM checkpoints c LEFT JOIN feed_checkpoints f USING (shard) LEFT JOIN feed_shards s USING (shard);

  CREATE VIEW feed_commits AS
  SELECT session_hash, c.last_seq, c.at, c.generation, c.mark, c.events, c.bytes FROM commits c JOIN sessions USING (session_hash)
  WHERE (tenant_hash = (SELECT current_setting('sessionlog.feed', true))) IS TRUE;

  CREATE FUNCTION generation_end(text, bigint) RETURNS bigint LANGUAGE sql STABLE SECURITY DEFINER
  RETURN ${generationEnd('$1', '$2')};
  REVOKE ALL ON FUNCTION generation_end FROM PUBLIC;
  GRANT EXECUTE ON FUNCTION generation_end TO sessionlog_reader;

  ALTER TABLE feed_changes ENABLE ROW LEVEL SECURITY;
  ALTER TABLE feed_forgotten ENABLE ROW LEVEL SECURITY;
  CREATE POLICY visible_rows ON feed_changes FOR SELECT TO sessionlog_reader USING (${OF_TENANT});
  CREATE POLICY visible_rows ON feed_forgotten FOR SELECT TO sessionlog_reader USING (${OF_TENANT});
  CREATE POLICY tenants_rows ON divergences FOR SELECT TO sessionlog_reader USING (${OF_TENANT});
  GRANT SELECT ON feed_changes, feed_forgotten, feed_state, feed_commits TO sessionlog_reader`;

const DOWN = `
  DROP POLICY tenants_rows ON divergences;
  DROP FUNCTION generation_end;
  DROP VIEW feed_state, feed_commits;
  DROP TABLE feed_checkpoints, feed_changes, feed_sessions, feed_forgotten, feed_shards;
  ALTER TABLE sessions DROP lease_due_at`;

export class AddFeed1798600000000 implements MigrationInterface {
  readonly name = 'AddFeed1798600000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
    await runner.query(READING);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(DOWN);
  }
}
