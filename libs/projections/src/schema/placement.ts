import { escapeIdentifier } from 'pg';
import type { QueryRunner } from 'typeorm';
import { Misconfigured } from '#domain';
import { FIRST_TABLES, hasMigrations, hasOwnMigrations, LEFT_BEHIND, moveTables } from './first-release';

const SCHEMA = 'sessionlog';
const SECOND_CHOICE = 'sessionlog_data';
const OWN_SCHEMAS = [SCHEMA, SECOND_CHOICE];

export interface Placement {
  readonly schema: string;
  /** Of the tables. */
  readonly owner: string;
}

interface Installed extends Placement {
  readonly usable: boolean;
  readonly has_policies: boolean;
  readonly of_first_release: boolean;
}

// Another application may have tables of our names, but hardly with our indexes.
const INSTALLED = `
  SELECT nspname AS schema, pg_get_userbyid(relowner) AS owner, pg_has_role(relowner, 'USAGE') AS usable,
    EXISTS (SELECT FROM pg_policy WHERE polrelid = indrelid) AS has_policies,
    NOT EXISTS (
      SELECT FROM pg_policy JOIN pg_class later ON later.oid = polrelid
      WHERE later.relnamespace = n.oid AND later.relname = 'divergences' AND polname = 'visible_rows') AS of_first_release
  FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_namespace n ON n.oid = relnamespace,
    array_position($1::name[] || current_schemas(false), nspname) AS rank
  WHERE relname = 'disposals_by_due' AND rank IS NOT NULL ORDER BY rank LIMIT 1`;

// A schema that is named as a user is comes first on that user's search path. If an application logs in as
// `sessionlog` too, it would find our `sessions` in place of its own.
const NAME_IS_TAKEN = `
  SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'v', 'm') AND (nspname = $1 OR (
    current_user = $1 AND pg_get_userbyid(relowner) = $1 AND pg_table_is_visible(c.oid)
    AND obj_description(c.oid, 'pg_class') IS DISTINCT FROM $2 AND relname <> ALL($3)))
  LIMIT 1`;

const RIGHTS = `
  SELECT current_user AS "user", current_schema() AS current, has_database_privilege(current_database(), 'CREATE') AS can_add,
    (SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = $1) AS can_fill`;

interface Rights {
  readonly user: string;
  readonly current: string | null;
  readonly can_add: boolean;
  /** Null if the schema does not exist. */
  readonly can_fill: boolean | null;
}

/**
 * Finds the deployment's tables, or makes a schema for them, and moves those of 0.1.0 there. A user who may not make
 * one has them in its current schema. A process that is running already names the schema that it `uses`.
 */
export async function placeTables(runner: QueryRunner, uses?: string): Promise<Placement> {
  const [found] = await runner.manager.query<Installed[]>(INSTALLED, [OWN_SCHEMAS]);
  if (found) refuseUnusable(found);
  if (found && (OWN_SCHEMAS.includes(found.schema) || !found.of_first_release)) return found;

  const ownMigrations = found !== undefined && (await hasOwnMigrations(runner, found.schema));
  const wanted = uses ?? (await chooseName(runner, found ? FIRST_TABLES : [], ownMigrations));
  const [rights] = await runner.manager.query<[Rights]>(RIGHTS, [wanted]);
  const owner = found?.owner ?? rights.user;
  const create = `CREATE SCHEMA ${escapeIdentifier(wanted)} AUTHORIZATION ${escapeIdentifier(owner)}`;
  if (rights.can_fill === null && rights.can_add) await runner.query(create);

  const schema = (rights.can_fill ?? rights.can_add) ? wanted : (found?.schema ?? rights.current);
  const staying = schema === found?.schema;
  if (schema === null || (staying ? !ownMigrations : await hasMigrations(runner, schema))) {
    const cause =
      schema === null ? 'has no schema' : `has only the schema ${schema}, with another's "migrations" table`;
    throw new Misconfigured(`The database user ${cause}. Have the database's owner run: ${create}`);
  }
  if (found && !staying) await moveTables(runner, found.schema, schema);
  return { schema, owner };
}

function refuseUnusable({ schema, owner, usable, has_policies }: Installed): void {
  if (!usable) {
    throw new Misconfigured(
      `This database has the tables of a sessionlog whose user is ${owner}. ` +
        'Connect as that user, or give each deployment a database of its own.',
    );
  }
  // Starting afresh beside them would leave a copy that no erasure reaches.
  if (!has_policies) {
    throw new Misconfigured(
      `The tables of sessionlog in the schema ${schema} have lost their row-level policies, as when a dump is loaded ` +
        'without its roles. Make the roles that the dump names, and load it again into an empty database.',
    );
  }
}

async function chooseName(runner: QueryRunner, ours: string[], ownMigrations: boolean): Promise<string> {
  const values = [SCHEMA, LEFT_BEHIND, ownMigrations ? [...ours, 'migrations'] : ours];
  return (await runner.manager.query<unknown[]>(NAME_IS_TAKEN, values)).length > 0 ? SECOND_CHOICE : SCHEMA;
}
