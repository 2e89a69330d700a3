import type { MigrationInterface, QueryRunner } from 'typeorm';

export class IndexStandIns1798500000000 implements MigrationInterface {
  readonly name = 'IndexStandIns1798500000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query('CREATE INDEX commits_standing_in ON commits (position) WHERE 1 = ANY(tags)');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP INDEX commits_standing_in');
  }
}
