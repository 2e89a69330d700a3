import type { MigrationInterface, QueryRunner } from 'typeorm';

const HASH = 'text COLLATE "C" NOT NULL';

const TABLES = `
  CREATE TABLE checkpoints (
    shard integer PRIMARY KEY, position bigint NOT NULL, hash text, rebuild_until bigint NOT NULL
  );

  CREATE TABLE sessions (
    session_hash ${HASH} PRIMARY KEY, tenant_hash ${HASH}, owner_hash ${HASH}, shard integer NOT NULL,
    position bigint NOT NULL, hash text NOT NULL, commit bigint NOT NULL, broken_through bigint NOT NULL,
    current boolean NOT NULL, whole boolean NOT NULL, profile json, progress json, bytes bigint NOT NULL,
    principal text, ref text, labels text[], hold boolean, vacant boolean, start_known boolean, removed_through bigint,
    last_seq bigint, active_at bigint, oldest_event_at bigint, oldest_generation_at bigint,
    ledger_since bigint, reset_due_at bigint
  );
  CREATE INDEX sessions_of_owner ON sessions (owner_hash, active_at, session_hash);
  CREATE INDEX sessions_of_tenant ON sessions (tenant_hash, active_at, session_hash);
  CREATE INDEX sessions_by_oldest_event ON sessions (tenant_hash, oldest_event_at) WHERE oldest_event_at IS NOT NULL;
  CREATE INDEX sessions_by_oldest_generation ON sessions (tenant_hash, oldest_generation_at)
    WHERE oldest_generation_at IS NOT NULL;
  CREATE INDEX sessions_by_ledger ON sessions (tenant_hash, ledger_since) WHERE ledger_since IS NOT NULL;
  CREATE INDEX sessions_by_reset ON sessions (reset_due_at) WHERE reset_due_at IS NOT NULL;

  CREATE TABLE commits (
    last_seq bigint NOT NULL, commit bigint NOT NULL, position bigint NOT NULL, at bigint NOT NULL,
    mark bigint NOT NULL, generation bigint NOT NULL, events integer NOT NULL, session_hash ${HASH},
    owner_hash ${HASH}, tags integer[] NOT NULL, receipts bytea, bytes bytea NOT NULL,
    PRIMARY KEY (session_hash, last_seq, commit)
  ) WITH (toast_tuple_target = 8160);

  CREATE TABLE generations (
    session_hash ${HASH}, generation bigint NOT NULL, owner_hash ${HASH}, commit bigint NOT NULL,
    started_at bigint NOT NULL, ended_at bigint NOT NULL, first_seq bigint NOT NULL, last_seq bigint NOT NULL,
    reason text NOT NULL, PRIMARY KEY (session_hash, generation)
  );

  CREATE TABLE leases (
    session_hash ${HASH}, epoch bigint NOT NULL, owner_hash ${HASH}, commit bigint NOT NULL,
    started_at bigint NOT NULL, ended_at bigint NOT NULL, holder text NOT NULL, reason text NOT NULL,
    PRIMARY KEY (session_hash, epoch)
  );

  CREATE TABLE disposals (
    session_hash ${HASH}, position bigint NOT NULL, commit bigint NOT NULL, at bigint NOT NULL, tenant_hash ${HASH},
    owner_hash ${HASH}, shard integer NOT NULL, kind text NOT NULL, due_at bigint NOT NULL, done boolean NOT NULL,
    PRIMARY KEY (session_hash, position)
  );
  CREATE INDEX disposals_by_due ON disposals (due_at);
  CREATE INDEX disposals_of_owner ON disposals (owner_hash);

  CREATE TABLE activity (
    tenant_hash ${HASH}, minute bigint NOT NULL, shard integer NOT NULL, events bigint NOT NULL, bytes bigint NOT NULL,
    PRIMARY KEY (tenant_hash, minute, shard)
  );
  CREATE INDEX activity_by_minute ON activity (minute);

  CREATE TABLE sweeps (
    tenant_hash ${HASH} PRIMARY KEY, started_at bigint NOT NULL, finished_at bigint NOT NULL,
    sessions_pruned bigint NOT NULL, events_pruned bigint NOT NULL, sessions_forgotten bigint NOT NULL
  );

  CREATE TABLE audit_entries (
    id uuid PRIMARY KEY, copied bigint NOT NULL, position bigint NOT NULL, tenant_hash ${HASH}, at bigint NOT NULL,
    actor text NOT NULL, action text NOT NULL, principal text, ref text
  );
  CREATE INDEX audit_of_tenant ON audit_entries (tenant_hash, at, position);
  CREATE INDEX audit_by_copy ON audit_entries (copied);
  CREATE INDEX audit_by_time ON audit_entries (at);`;

// Postgres's default compression would be the projector's largest cost. A build without lz4 stores commits as they are.
const COMPRESSION = `
  DO $$ BEGIN
    ALTER TABLE commits ALTER bytes SET COMPRESSION lz4;
  EXCEPTION WHEN feature_not_supported THEN
    ALTER TABLE commits ALTER bytes SET STORAGE EXTERNAL;
  END $$`;

// A role belongs to the whole cluster, so it may be there already. Without CREATEROLE, it has to be.
const READER_ROLE = `
  DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'sessionlog_reader') THEN
      CREATE ROLE sessionlog_reader NOLOGIN;
    END IF;
    BEGIN
      GRANT sessionlog_reader TO CURRENT_USER;
    EXCEPTION WHEN insufficient_privilege THEN
      IF NOT pg_has_role('sessionlog_reader', 'MEMBER') THEN RAISE; END IF;
    END;
    EXECUTE format('GRANT USAGE ON SCHEMA %I TO sessionlog_reader', current_schema());
  END $$`;

const OF_OWNER = `owner_hash = (SELECT current_setting('sessionlog.owner', true))`;
const OF_TENANT = `tenant_hash = (SELECT current_setting('sessionlog.tenant', true))`;

const VISIBLE_ROWS = {
  checkpoints: 'true',
  sessions: `${OF_OWNER} OR ${OF_TENANT}`,
  commits: OF_OWNER,
  generations: OF_OWNER,
  leases: OF_OWNER,
  disposals: OF_OWNER,
  activity: OF_TENANT,
  sweeps: `${OF_TENANT} OR tenant_hash = ''`,
  audit_entries: OF_TENANT,
};

export class CreateProjections1798000000000 implements MigrationInterface {
  readonly name = 'CreateProjections1798000000000';

  async up(runner: QueryRunner): Promise<void> {
    for (const statement of [TABLES, COMPRESSION, READER_ROLE]) await runner.query(statement);
    for (const [table, condition] of Object.entries(VISIBLE_ROWS)) {
      await runner.query(`
        ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY;
        CREATE POLICY visible_rows ON ${table} FOR SELECT TO sessionlog_reader USING (${condition});
        GRANT SELECT ON ${table} TO sessionlog_reader`);
    }
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`DROP TABLE ${Object.keys(VISIBLE_ROWS).join(', ')}`);
  }
}
