import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digest, Misconfigured } from '#domain';
import { Database, SqlLogins } from '#projections';
import { sql } from '../../support/api';
import { type ManagedPostgres, NEWER_POSTGRES, startManagedPostgres } from '../../support/managed-postgres';
import { APPLICATION, publicObjects } from './application';

const text = (path: string) => readFileSync(join(__dirname, path), 'utf8');
/** Without its first two lines, which make the role. */
const FIRST_RELEASE = text('../../fixtures/0.1.0/projection.sql').split('\n').slice(2).join('\n');
const MANUAL = [...text('../../../docs/postgres.md').matchAll(/```sql\n(.*?)```/gs)].map(([, block]) => block);
const COMPOSE_INIT = text('../../../deploy/postgres-init.sql').match(/^[A-Z].*;$/gm);
const DENIED = /permission denied/;

/** Starts as a service does, and gives where its tables are, with the number of sessions that a tenant's read finds. */
async function open({ databaseUrl }, work?: (database: Database) => Promise<unknown>) {
  const warnings = [];
  const database = await Database.open(databaseUrl, { ...console, warn: (_, message) => warnings.push(message) });
  try {
    const [{ tenant_hash: tenantHash = 'none' } = {}] = await database.dataSource.query('TABLE sessions');
    const { rowCount } = await database.asTenant({ tenantHash } as never, ({ client }) =>
      client.query('TABLE sessions'),
    );
    await work?.(database);
    return { schema: database.home.schema, reader: database.home.reader, sessions: rowCount, warnings };
  } finally {
    await database.close();
  }
}

async function refusalOf(database): Promise<string> {
  const error = await open(database).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Misconfigured);
  return error.message;
}

const remedyIn = (message: string) => message.split('run: ')[1];
const login = (name: string, tenant = 'acme') => ({ name, tenant, connections: 2, timeoutSeconds: 30 });

describe.each(
  [['the usual Postgres'], ...(NEWER_POSTGRES ? [['Postgres 16 or later', NEWER_POSTGRES]] : [])].map(
    ([title, bin]) => ({ title, bin }),
  ),
)('on $title', ({ bin }) => {
  let server: ManagedPostgres;
  beforeAll(async () => {
    server = await startManagedPostgres(bin);
    const [{ server_version_num }] = await server.admin('SHOW server_version_num');
    expect(Number(server_version_num)).toBeGreaterThanOrEqual(bin ? 160_000 : 150_000);
    await server.admin('CREATE ROLE sessionlog_reader');
  });
  afterAll(() => server.stop());

  async function firstRelease(name: string, rights?: string) {
    const database = await server.addOwner(name, rights);
    await server.admin(`GRANT sessionlog_reader TO ${name}`);
    await sql(database, FIRST_RELEASE);
    const [{ sessions }] = await sql(
      database,
      'SELECT count(*)::integer AS sessions FROM sessions WHERE tenant_hash = (SELECT tenant_hash FROM sessions LIMIT 1)',
    );
    expect(sessions).toBeGreaterThan(0);
    return { ...database, sessions };
  }

  const connectionOf = ({ role, password }, database: string) => ({
    databaseUrl: `postgres://${role}:${password}@127.0.0.1:${server.port}/${database}`,
  });

  async function expectNoWayIn(stranger: { databaseUrl: string }, reader: string) {
    for (const statement of ['TABLE sessionlog.commits', 'TABLE sessionlog_views.sessions', `SET ROLE ${reader}`])
      await expect(sql(stranger, statement)).rejects.toThrow(DENIED);
  }

  it("lives in an application's database, set up as the manual says, with no right but to its schemas", async () => {
    const app = await server.addOwner('app', '');
    await sql(app, APPLICATION);
    const before = await publicObjects(app);
    await server.admin(MANUAL[1].replace(/PASSWORD '.*'/, "PASSWORD 'only-for-tests'"), 'app');
    expect(await open(server.as('chatlog', 'app'))).toEqual({
      schema: 'sessionlog',
      reader: 'sessionlog_reader_chatlog',
      sessions: 0,
      warnings: [],
    });
    await expect(sql(app, 'TABLE sessionlog.commits')).rejects.toThrow(DENIED);
    await server.admin('ALTER ROLE chatlog CREATEROLE');
    await sql(app, 'REVOKE CONNECT ON DATABASE app FROM PUBLIC; GRANT CONNECT ON DATABASE app TO chatlog');
    await open(server.as('chatlog', 'app'), async (database) => {
      const logins = new SqlLogins(database);
      const { message } = await logins.add(login('analyst')).catch((error) => error);
      await sql(app, remedyIn(message));
      expect(await sql(connectionOf(await logins.add(login('analyst')), 'app'), 'TABLE sessions')).toEqual([]);
      await logins.remove('analyst');
    });
    expect(await publicObjects(app)).toEqual(before);
  });

  it('hides no table from an application that logs in as "sessionlog" too', async () => {
    const shared = server.as('sessionlog', 'sessionlog');
    await sql(shared, APPLICATION);
    const before = await publicObjects(shared);
    for (let start = 0; start < 2; start++) expect(await open(shared)).toMatchObject({ schema: 'sessionlog_data' });
    expect(await sql(shared, 'TABLE sessions')).toEqual([{ id: 'theirs' }]);
    expect(await publicObjects(shared)).toEqual(before);

    // What a dump gives on a server that lacks the role.
    await sql(shared, 'DROP OWNED BY sessionlog_reader_sessionlog');
    expect(await refusalOf(shared)).toContain('in the schema sessionlog_data have lost their row-level policies');
  });

  it("keeps two deployments of Compose's set-up, and their SQL logins, apart", async () => {
    const logins = {};
    for (const name of ['one', 'two']) {
      for (const statement of COMPOSE_INIT)
        await server.admin(statement.replaceAll('sessionlog', name).replace(":'password'", "'only-for-tests'"));
      await open(server.as(name, name), async (database) => {
        await database.dataSource.query(`
          INSERT INTO sessions (session_hash, tenant_hash, owner_hash, shard, position, hash, commit, broken_through, current,
            whole, bytes, ref, vacant, active_at)
          VALUES ('s', '${digest('acme')}', 'o', 0, 1, 'h', 1, 0, true, true, 1, '${name}', false, 1)`);
        await new SqlLogins(database).add(login('analyst'));
        const added = await new SqlLogins(database).add(login('analyst'));
        logins[name] = (to: string) => connectionOf(added, to);
      });
    }
    for (const [name, other] of [
      ['one', 'two'],
      ['two', 'one'],
    ]) {
      expect(await sql(logins[name](name), 'SELECT ref FROM sessions')).toEqual([{ ref: name }]);
      await expect(sql(logins[name](other), 'SELECT')).rejects.toThrow('permission denied for database');
      await server.admin(`GRANT CONNECT ON DATABASE ${other} TO PUBLIC`);
      for (const stranger of [server.as(name, other), logins[name](other)])
        await expectNoWayIn(stranger, `sessionlog_reader_${other}`);
    }
    expect(await refusalOf(server.as('one', 'two'))).toContain('a sessionlog whose user is two');

    await server.addUser('one_sql_theirs');
    await open(server.as('one', 'one'), async (database) => {
      await expect(new SqlLogins(database).add(login('theirs'))).rejects.toThrow("is not this deployment's");
      await new SqlLogins(database).remove('analyst');
    });
    await expect(sql(logins['one']('one'), 'SELECT')).rejects.toThrow(/authentication/);
    expect(await sql(logins['two']('two'), 'SELECT ref FROM sessions')).toHaveLength(1);
  });

  it('takes two deployments of 0.1.0 off the role that they share, one at a time', async () => {
    const [early, late] = [await firstRelease('early'), await firstRelease('late')];
    const readBy = (user: string, database: string, table: string) =>
      sql(server.as(user, database), `SET ROLE sessionlog_reader; TABLE ${table}`);
    await readBy('late', 'early', 'public.checkpoints');

    const moved = { schema: 'sessionlog', sessions: early.sessions, warnings: [] };
    expect(await Promise.all([open(early), open(early)])).toMatchObject([moved, moved]);
    await expect(readBy('late', 'early', 'sessionlog.checkpoints')).rejects.toThrow(DENIED);
    await readBy('late', 'late', 'public.checkpoints');

    expect(await open(late)).toEqual({ ...moved, reader: 'sessionlog_reader_late' });
    await expect(readBy('early', 'late', 'sessionlog.checkpoints')).rejects.toThrow(DENIED);
    // It fails while anything is still granted to the role.
    await server.admin('DROP ROLE sessionlog_reader; CREATE ROLE sessionlog_reader');
    // 0.1.0 refuses to start where it finds more than its two.
    expect(await sql(late, 'TABLE migrations')).toHaveLength(3);
    expect(await sql(late, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")).toHaveLength(1);
  });

  it('takes only its own out of a schema that 0.1.0 shared, and later mistakes nothing there for its own', async () => {
    const database = await firstRelease('mixed');
    await sql(database, "INSERT INTO migrations VALUES (9, 9, 'Theirs9'); CREATE TABLE blobs AS SELECT 'theirs' AS id");
    const theirs = (await publicObjects(database)).filter(({ name }) => /^(migrations|blobs)|^PK_/.test(name));
    expect(await open(database)).toMatchObject({ schema: 'sessionlog', sessions: database.sessions });
    expect(await publicObjects(database)).toEqual(theirs);

    await sql(database, 'CREATE TABLE sessions AS TABLE blobs');
    const before = await publicObjects(database);
    await open(database, async (running) => {
      await sql(database, 'DROP SCHEMA sessionlog CASCADE');
      await expect(running.dataSource.query('TRUNCATE sessions')).rejects.toThrow('does not exist');
      await running.migrate();
      await running.dataSource.query('TRUNCATE sessions');
    });
    expect(await publicObjects(database)).toEqual(before);
  });

  it('names what a user without rights needs, and leaves 0.1.0 whole until it has that', async () => {
    const database = await firstRelease('plain', '');
    await server.admin('REVOKE sessionlog_reader FROM plain');
    const before = await publicObjects(database);
    const remedy = remedyIn(await refusalOf(database));
    expect(await publicObjects(database)).toEqual(before);

    await server.admin('GRANT sessionlog_reader TO plain');
    const { warnings, ...shared } = await open(database);
    expect(shared).toEqual({ schema: 'sessionlog', reader: 'sessionlog_reader', sessions: database.sessions });
    expect(warnings.map(remedyIn)).toEqual([remedy]);
    await server.admin(remedy);
    expect(await open(database)).toEqual({ ...shared, reader: 'sessionlog_reader_plain', warnings: [] });
    await server.admin('DROP ROLE sessionlog_reader; CREATE ROLE sessionlog_reader');
  });

  it('makes do with the schema that a user has, unless it is taken', async () => {
    const host = await server.addOwner('host');
    const guest = server.as('Guest of-honour', 'host');
    await server.addUser('Guest of-honour', 'CREATEROLE');
    await sql(host, APPLICATION);
    expect(await refusalOf(guest)).toContain('CREATE SCHEMA "sessionlog" AUTHORIZATION "Guest of-honour"');
    await server.admin('CREATE SCHEMA AUTHORIZATION "Guest of-honour"', 'host');
    await sql(guest, 'CREATE TABLE leases ()');
    expect(await refusalOf(guest)).toContain('"leases" already exists');
    await sql(guest, 'DROP TABLE leases');
    for (let start = 0; start < 2; start++) expect(await open(guest)).toMatchObject({ schema: 'Guest of-honour' });
  });
});
