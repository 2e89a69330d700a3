import type { MigrationInterface, QueryRunner } from 'typeorm';

const UP = `
  DROP INDEX sessions_by_reset, disposals_by_due;
  CREATE INDEX sessions_by_reset ON sessions (tenant_hash, reset_due_at) WHERE reset_due_at IS NOT NULL;
  CREATE INDEX disposals_by_due ON disposals (tenant_hash, due_at, position);
  ALTER TABLE audit_entries ADD token_id text, ADD outcome text, ADD code text, ADD details text,
    ADD rank bigint NOT NULL DEFAULT 0`;

const DOWN = `
  DROP INDEX sessions_by_reset, disposals_by_due;
  CREATE INDEX sessions_by_reset ON sessions (reset_due_at) WHERE reset_due_at IS NOT NULL;
  CREATE INDEX disposals_by_due ON disposals (due_at);
  ALTER TABLE audit_entries DROP token_id, DROP outcome, DROP code, DROP details, DROP rank`;

export class AddTenantShares1798300000000 implements MigrationInterface {
  readonly name = 'AddTenantShares1798300000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(UP);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(DOWN);
  }
}
