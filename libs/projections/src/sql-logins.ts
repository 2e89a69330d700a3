import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { type ClientBase, DatabaseError, escapeIdentifier, escapeLiteral } from 'pg';
import { digest, SECOND_MS } from '#domain';
import { Database } from './database';
import { LOCK_SPACE } from './locks';

export interface SqlLogin {
  readonly name: string;
  readonly tenant: string;
  readonly connections: number;
  /** For a statement, and for a whole transaction. */
  readonly timeoutSeconds: number;
}

const VIEWS = ['sessions', 'messages', 'runs'];
const VIEWS_SCHEMA = 'sessionlog_views';
const NAME = /^[a-z0-9][a-z0-9_-]{0,31}$/;
const IDENTIFIER_BYTES = 63;
const SCRAM_ROUNDS = 4096;
const END_WAIT_MS = 5000;
const DEPENDENT_OBJECTS = '2BP01';

// A login can lift its own timeouts, and any login can take an advisory lock. An open transaction holds up rebuilds,
// migrations and vacuum, and one of our locks would hold up a projector or a sweep.
const END_OVERDUE = `
  SELECT l.name, pg_terminate_backend(a.pid) FROM sql_logins l JOIN pg_stat_activity a ON a.usename = l.role
  WHERE least(a.xact_start, CASE WHEN a.state = 'active' THEN a.query_start END)
      < clock_timestamp() - (l.timeout_seconds + 1) * interval '1 second'
    OR a.pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = ${LOCK_SPACE})`;

/** The Postgres logins that read one tenant through the SQL views. */
@Injectable()
export class SqlLogins {
  constructor(private readonly database: Database) {}

  /** A login that exists gets a new password, and these limits. */
  async add({ name, tenant, connections, timeoutSeconds }: SqlLogin) {
    if (!NAME.test(name))
      throw new Error('A name is up to 32 of a-z, 0-9, "-" and "_", and starts with a letter or a digit.');
    const password = randomBytes(24).toString('base64url');
    let [role, database] = ['', ''];
    await this.database.transaction(async (client) => {
      ({ database } = (await client.query('SELECT current_database() AS database')).rows[0] as { database: string });
      // Roles belong to the whole server, which may have other deployments.
      role = `${database}_sql_${name}`;
      if (Buffer.byteLength(role) > IDENTIFIER_BYTES)
        throw new Error(`The role's name, ${role}, is too long for Postgres.`);
      await register(client, role, { name, tenant, timeoutSeconds });

      await createViews(client);
      const [quoted, exists] = [escapeIdentifier(role), await existsAsOurs(client, role)];
      const timeoutMs = timeoutSeconds * SECOND_MS;
      await client.query(`
        ${exists ? 'ALTER' : 'CREATE'} ROLE ${quoted} LOGIN CONNECTION LIMIT ${connections} PASSWORD ${escapeLiteral(verifierOf(password))};
        GRANT ${quoted} TO CURRENT_USER;
        GRANT CONNECT ON DATABASE ${escapeIdentifier(database)} TO ${quoted};
        GRANT USAGE ON SCHEMA ${VIEWS_SCHEMA} TO ${quoted};
        GRANT SELECT ON ${VIEWS.map((view) => `${VIEWS_SCHEMA}.${view}`).join()} TO ${quoted};
        ALTER ROLE ${quoted} SET search_path = ${VIEWS_SCHEMA};
        ALTER ROLE ${quoted} SET default_transaction_read_only = on;
        ALTER ROLE ${quoted} SET max_parallel_workers_per_gather = 0;
        ALTER ROLE ${quoted} SET statement_timeout = ${timeoutMs};
        ALTER ROLE ${quoted} SET idle_in_transaction_session_timeout = ${timeoutMs}`);
      await refuseIfItCannotConnect(client, role, database);
      await refuseIfItCanCreate(client, role, this.database.home.schema);
    });
    return { role, password, database };
  }

  /** Its connections are ended. It can be cut off and repeated. */
  async remove(name: string): Promise<void> {
    const { dataSource } = this.database;
    const [login] = await dataSource.query<{ role: string }[]>('SELECT role FROM sql_logins WHERE name = $1', [name]);
    if (!login) throw new Error(`There is no SQL login "${name}".`);
    const quoted = escapeIdentifier(login.role);
    const exists =
      (await dataSource.query<unknown[]>('SELECT FROM pg_roles WHERE rolname = $1', [login.role])).length > 0;
    if (exists) {
      await dataSource.query(`ALTER ROLE ${quoted} NOLOGIN`);
      const end = `SELECT pg_terminate_backend(pid, ${END_WAIT_MS}) FROM pg_stat_activity WHERE usename = $1`;
      await dataSource.query(end, [login.role]);
    }
    await this.database.transaction(async (client) => {
      await client.query('DELETE FROM sql_logins WHERE name = $1', [name]);
      if (exists) await client.query(`DROP OWNED BY ${quoted}; DROP ROLE ${quoted}`).catch(explainLeftovers(quoted));
    });
  }

  list(): Promise<(SqlLogin & { role: string })[]> {
    return this.database.dataSource.query(`
      SELECT name, role, tenant, rolconnlimit AS connections, timeout_seconds AS "timeoutSeconds"
      FROM sql_logins LEFT JOIN pg_roles ON rolname = role ORDER BY name`);
  }

  /** Ends the connections that could hold up the services, and returns their logins' names. */
  async endOverdue(): Promise<string[]> {
    return (await this.database.dataSource.query<{ name: string }[]>(END_OVERDUE)).map(({ name }) => name);
  }
}

/** A login may have connected to another database of the server. */
const explainLeftovers = (role: string) => (error: unknown) => {
  if (!(error instanceof DatabaseError) || error.code !== DEPENDENT_OBJECTS) throw error;
  throw new Error(
    `The login can no longer connect, but its role still has ${error.detail}. Run DROP OWNED BY ${role} there, and remove it again.`,
  );
};

/** Each login is granted to the user who made it. Postgres 15 would let us set the password of anybody's role. */
async function existsAsOurs(client: ClientBase, role: string): Promise<boolean> {
  const select = "SELECT pg_has_role(oid, 'MEMBER') AS ours FROM pg_roles WHERE rolname = $1";
  const [found] = (await client.query<{ ours: boolean }>(select, [role])).rows;
  if (found?.ours === false)
    throw new Error(`The role ${role} exists, and is not this deployment's. Choose another name.`);
  return found !== undefined;
}

async function register(
  client: ClientBase,
  role: string,
  { name, tenant, timeoutSeconds }: Omit<SqlLogin, 'connections'>,
) {
  const upsert = `
    INSERT INTO sql_logins AS l VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (role) DO UPDATE SET timeout_seconds = $5 WHERE l.tenant_hash = $4`;
  const { rowCount } = await client.query(upsert, [role, name, tenant, digest(tenant), timeoutSeconds]);
  if (rowCount !== 1) throw new Error(`The SQL login "${name}" is another tenant's. Remove it first.`);
}

/** Their own schema gives them their documented names. It is made only now, since a migration may not have the right to. */
async function createViews(client: ClientBase): Promise<void> {
  // IF NOT EXISTS would demand the right to make it, also where the database's owner has done that for us.
  const { rowCount } = await client.query('SELECT FROM pg_namespace WHERE nspname = $1', [VIEWS_SCHEMA]);
  if (rowCount === 0) await client.query(`CREATE SCHEMA ${VIEWS_SCHEMA}`);
  for (const view of VIEWS) {
    const { rows } = await client.query<{ found: unknown }>('SELECT to_regclass($1) AS found', [
      `${VIEWS_SCHEMA}.${view}`,
    ]);
    if (!rows[0]?.found) await client.query(`CREATE VIEW ${VIEWS_SCHEMA}.${view} AS SELECT * FROM sql_${view}`);
  }
}

/** In another's database we may lack the right to grant that, and Postgres then only warns. */
async function refuseIfItCannotConnect(client: ClientBase, role: string, database: string): Promise<void> {
  const select = "SELECT current_user AS user WHERE NOT has_database_privilege($1, $2, 'CONNECT')";
  const [lacking] = (await client.query<{ user: string }>(select, [role, database])).rows;
  if (!lacking) return;
  const grant = `GRANT CONNECT ON DATABASE ${escapeIdentifier(database)} TO ${escapeIdentifier(lacking.user)} WITH GRANT OPTION`;
  throw new Error(`The login could not connect. Have the database's owner run: ${grant}`);
}

/** Before Postgres 15, everybody can. A function there could stand in for one that the services call. */
async function refuseIfItCanCreate(client: ClientBase, role: string, schema: string): Promise<void> {
  const { rowCount } = await client.query("SELECT WHERE has_schema_privilege($1, $2, 'CREATE')", [role, schema]);
  if (rowCount === 0) return;
  throw new Error(
    `Any login can create objects beside the tables. First run: REVOKE CREATE ON SCHEMA ${schema} FROM PUBLIC`,
  );
}

/** RFC 7677, as Postgres stores it, so that the password itself reaches no server log. */
function verifierOf(password: string): string {
  const salt = randomBytes(16);
  const key = (name: string) =>
    createHmac('sha256', pbkdf2Sync(password, salt, SCRAM_ROUNDS, 32, 'sha256'))
      .update(name)
      .digest();
  const stored = createHash('sha256').update(key('Client Key')).digest('base64');
  return `SCRAM-SHA-256$${SCRAM_ROUNDS}:${salt.toString('base64')}$${stored}:${key('Server Key').toString('base64')}`;
}
