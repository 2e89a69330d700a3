import { escapeIdentifier, escapeLiteral } from 'pg';
import type { QueryRunner } from 'typeorm';

// What 0.1.0 made, in whichever schema came first on its user's search path.
export const FIRST_TABLES =
  'checkpoints sessions commits generations leases disposals activity sweeps audit_entries'.split(' ');
const FUNCTIONS = ['commits_asc', 'commits_desc'];
const ARGUMENTS = '(text, bigint, bigint, integer[], integer[], integer, integer)';
const MIGRATIONS = ['CreateProjections1798000000000', 'CreateCommitFunctions1798100000000'];

/** The comment on the `migrations` table that stays behind. */
export const LEFT_BEHIND = 'Keeps sessionlog 0.1.0 from starting. Later releases do not need it.';

export async function hasMigrations(runner: QueryRunner, schema: string): Promise<boolean> {
  const select = "SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'migrations'";
  return (await runner.manager.query<unknown[]>(select, [schema])).length > 0;
}

/** 0.1.0 wrote its two rows into any `migrations` table that was there, also into another application's. */
export async function hasOwnMigrations(runner: QueryRunner, schema: string): Promise<boolean> {
  if (!(await hasMigrations(runner, schema))) return false;
  const table = `${escapeIdentifier(schema)}.migrations`;
  const rows = await runner.manager.query<{ name: string }[]>(`SELECT to_jsonb(m)->>'name' AS name FROM ${table} m`);
  return rows.length === MIGRATIONS.length && rows.every(({ name }) => MIGRATIONS.includes(name));
}

/** No row is copied, and indexes and policies go with their tables. */
export async function moveTables(runner: QueryRunner, fromSchema: string, toSchema: string): Promise<void> {
  const [from, to] = [fromSchema, toSchema].map(escapeIdentifier);
  for (const table of FIRST_TABLES) await runner.query(`ALTER TABLE ${from}.${table} SET SCHEMA ${to}`);
  for (const name of FUNCTIONS) await runner.query(`ALTER FUNCTION ${from}.${name}${ARGUMENTS} SET SCHEMA ${to}`);
  await runner.query(`
    CREATE TABLE ${to}.migrations (id serial PRIMARY KEY, timestamp bigint NOT NULL, name varchar NOT NULL);
    INSERT INTO ${to}.migrations (timestamp, name)
    VALUES ${MIGRATIONS.map((name) => `(${name.slice(-13)}, '${name}')`).join()}`);

  // 0.1.0 refuses a table of more than two rows, so one that is shared stops it already.
  if (!(await hasOwnMigrations(runner, fromSchema))) return;
  await runner.query(`
    INSERT INTO ${from}.migrations (timestamp, name) VALUES (1798100000001, 'MovedToOwnSchema1798100000001');
    COMMENT ON TABLE ${from}.migrations IS ${escapeLiteral(LEFT_BEHIND)}`);
}
