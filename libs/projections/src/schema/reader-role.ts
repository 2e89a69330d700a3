import { createHash } from 'node:crypto';
import { escapeIdentifier } from 'pg';
import type { QueryRunner } from 'typeorm';
import { Misconfigured } from '#domain';
import type { Placement } from './placement';

/** The one role of all deployments of 0.1.0 on a server, each of which could therefore read the others' tables. */
const SHARED_READER = 'sessionlog_reader';

export interface Reader {
  /** The role that callers' reads run as. Its name needs no quotes. */
  readonly reader: string;
  readonly warning?: string;
}

// From Postgres 16 on, a role's maker is its member without being able to become it.
const ROLES = `
  SELECT (SELECT rolcreaterole OR rolsuper FROM pg_roles WHERE rolname = current_user) AS can_create,
    to_regrole($1) IS NOT NULL AS exists,
    ARRAY(
      SELECT rolname::text FROM pg_roles WHERE rolname IN ($1, $2)
        AND pg_has_role(oid, CASE WHEN current_setting('server_version_num')::integer >= 160000 THEN 'SET' ELSE 'MEMBER' END)
    ) AS usable`;

/** The statements that give the role $2 all that former readers have in the schema $1, and take it from them. */
const HAND_OVER = `
  WITH policies AS (
    SELECT polname, polrelid::regclass AS name, former FROM pg_policy JOIN pg_class c ON c.oid = polrelid, unnest(polroles) former
    WHERE relnamespace = quote_ident($1::text)::regnamespace AND starts_with(pg_get_userbyid(former), '${SHARED_READER}')
      AND pg_get_userbyid(former) <> $2::name
  ), objects AS (
    SELECT 'TABLE ' || oid::regclass AS name, relacl AS acl FROM pg_class WHERE relnamespace = quote_ident($1)::regnamespace
    UNION ALL
    SELECT 'FUNCTION ' || oid::regprocedure, proacl FROM pg_proc WHERE pronamespace = quote_ident($1)::regnamespace
  )
  SELECT format('ALTER POLICY %I ON %s TO %I', polname, name, $2) AS statement FROM policies
  UNION ALL
  SELECT format('GRANT %s ON %s TO %I; REVOKE ALL ON %2$s FROM %4$s', privilege_type, name, $2, grantee::regrole)
  FROM objects, aclexplode(acl) WHERE grantee IN (SELECT former FROM policies)
  UNION ALL
  SELECT format('REVOKE USAGE ON SCHEMA %I FROM %s', nspname, grantee::regrole)
  FROM pg_namespace, aclexplode(nspacl) WHERE grantee IN (SELECT former FROM policies) AND pg_has_role(nspowner, 'USAGE')
  UNION ALL
  SELECT format('GRANT USAGE ON SCHEMA %I TO %I', $1, $2) WHERE NOT has_schema_privilege($2, $1, 'USAGE')`;

/** Roles belong to the whole server, so each owner of tables has its own. A name has at most 63 bytes. */
export function readerOf(owner: string): string {
  const suffix = /^[a-z0-9_]{1,45}$/.test(owner)
    ? owner
    : createHash('sha256').update(owner).digest('hex').slice(0, 16);
  return `${SHARED_READER}_${suffix}`;
}

/** Makes sure of the role, and that it alone may read: tables that 0.1.0 made, or that changed hands, name another. */
export async function provideReader(runner: QueryRunner, { schema, owner }: Placement): Promise<Reader> {
  const provided = await findOrCreate(runner, owner);
  const steps = await runner.manager.query<{ statement: string }[]>(HAND_OVER, [schema, provided.reader]);
  for (const { statement } of steps) await runner.query(statement);
  return provided;
}

async function findOrCreate(runner: QueryRunner, owner: string): Promise<Reader> {
  const reader = readerOf(owner);
  type Roles = [{ can_create: boolean; exists: boolean; usable: string[] }];
  const [{ can_create, exists, usable }] = await runner.manager.query<Roles>(ROLES, [reader, SHARED_READER]);
  if (usable.includes(reader)) return { reader };

  const statements = `${exists ? '' : `CREATE ROLE ${reader} NOLOGIN; `}GRANT ${reader} TO ${escapeIdentifier(owner)}`;
  if (can_create) {
    await runner.query(statements);
    return { reader };
  }
  if (usable.includes(SHARED_READER)) {
    const warning =
      `Every member of the role ${SHARED_READER} can read this deployment's tables. ` +
      `Stop the services, and have an administrator of Postgres run: ${statements}`;
    return { reader: SHARED_READER, warning };
  }
  throw new Misconfigured(`The database user lacks CREATEROLE. Have an administrator of Postgres run: ${statements}`);
}

/** Migrations call the role by the name that it had in 0.1.0, since those of a release never change. */
export function renameReaderIn(runner: QueryRunner, reader: string): void {
  const query = runner.query.bind(runner) as (text: string, ...rest: unknown[]) => Promise<never>;
  runner.query = (text: string, ...rest: unknown[]) => query(text.replaceAll(SHARED_READER, reader), ...rest);
}
