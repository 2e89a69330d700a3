import { fixedKeys, Grant, housekeepingKey, TokenVerifier } from '#auth';
import { Database } from '#projections';
import { createLogger } from '#runtime';
import { readKeyring } from '../../../apps/cli/src/data-dir/keys';
import { eventually, sharedStack } from '../../support';
import { ok, sessionPath, sql, Tenant } from '../../support/api';

const stack = sharedStack();
let database: Database;
let grant: Grant;

/** Gives the principal rows in every table that belongs to an owner or a tenant. */
async function fill(tenant: Tenant, principal: string) {
  const user = await tenant.user(principal, 'read write feed admin');
  await ok(user.append('erased', ['a']));
  await ok(user.erase('erased'));
  await ok(user.post(sessionPath('main', '/lease'), { holder: 'runner' }));
  await ok(user.reset('main'));
  const { id } = await ok(user.post(sessionPath('main', '/blobs'), 'a'));
  await ok(user.append('main', [{ type: 'message', data: 'a', blobs: [id] }], { durability: 'projected' }));
  await eventually(() => ok(user.get('/v1/admin/audit')));
  await eventually(async () => !(await ok(user.get('/v1/search', { q: 'a' }))).stale);
  await eventually(async () => !(await ok(user.get('/v1/feed'))).has_more);
  return user;
}

beforeAll(async () => {
  const tenant = new Tenant();
  const [alice] = await Promise.all([fill(tenant, 'alice'), fill(tenant, 'bob'), fill(new Tenant(), 'alice')]);
  const keyring = await readKeyring(stack.dataDir, stack.env);
  const caller = await new TokenVerifier(fixedKeys(keyring), { keys: null, oidc: null }).verify(alice.token);
  grant = Grant.check(caller, { scope: 'admin' }, {}) as Grant;
  database = await Database.open(stack.databaseUrl, createLogger('silent'));
});
afterAll(() => database.close());

const distinct = (column: string, table: string) => async (scope) =>
  (await scope.client.query(`SELECT DISTINCT ${column} AS value FROM ${table}`)).rows.map(({ value }) => value);

describe('a query without a WHERE', () => {
  it.each([
    'sessions',
    'commits',
    'generations',
    'leases',
    'disposals',
    'blobs',
    'blob_names',
    'message_texts',
    'search_entries',
  ])("finds only the owner's %s", async (table) => {
    const owners = distinct('owner_hash', table);
    expect(await database.asOwner(grant.owner, owners)).toEqual([grant.owner.ownerHash]);
    expect(
      (await sql(stack, `SELECT DISTINCT owner_hash FROM ${table.replace('search_entries', 'message_texts')}`)).length,
    ).toBeGreaterThan(2);
  });

  it.each(['sessions', 'activity', 'audit_entries', 'feed_changes', 'message_texts', 'search_entries'])(
    "finds only the tenant's %s",
    async (table) => {
      expect(await database.asTenant(grant.tenant, distinct('tenant_hash', table))).toEqual([grant.tenant.tenantHash]);
    },
  );

  it("finds only the owner's rows from a plan that was made for another", async () => {
    const query = { name: 'owners', text: 'SELECT DISTINCT owner_hash FROM commits WHERE events >= $1', args: [0] };
    // More turns than the pool has connections, so that some connection serves both.
    for (let turn = 0; turn < 25; turn++) {
      const principal = turn % 3 === 0 ? 'bob' : 'alice';
      const key = housekeepingKey({ tenant: grant.owner.tenant, principal, ref: 'main' });
      const found = await database.asOwnerAfter(key, { prepared: [query] }, async (_, { rows }) => rows);
      expect(found).toEqual([[[key.ownerHash]]]);
    }
  });

  it('finds no event for a whole tenant, and no audit entry for an owner', async () => {
    expect(await database.asTenant(grant.tenant, distinct('owner_hash', 'commits'))).toEqual([]);
    expect(await database.asTenant(grant.tenant, distinct('session_hash', 'feed_commits'))).toEqual([]);
    expect(await database.asOwner(grant.owner, distinct('actor', 'audit_entries'))).toEqual([]);
  });
});

describe('the role that reads', () => {
  it.each(['commits_asc', 'commits_desc'])("gets nothing of another owner's session from %s", async (name) => {
    const owners = (principal: string) => housekeepingKey({ tenant: grant.owner.tenant, principal, ref: 'main' });
    const read = (principal: string) =>
      database.asOwner(grant.owner, ({ client }) =>
        client.query(`SELECT ${name}($1, 1, 1, NULL, NULL, 10, 10000)`, [owners(principal).sessionHash]),
      );
    expect([(await read('alice')).rowCount, (await read('bob')).rowCount]).toEqual([1, 0]);
  });

  it('is bound by row-level security on every table that it can read, and can write none', async () => {
    const query = `
      SELECT row_security_active(oid) AS secured, has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE') AS writable
      FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace AND has_table_privilege(oid, 'SELECT')`;
    const { rows } = await database.asOwner(grant.owner, ({ client }) => client.query(query));
    const readable = database.dataSource.entityMetadatas.filter(
      ({ tableName }) => !/bucket_entries|pairing/.test(tableName),
    );
    expect(rows).toEqual(readable.map(() => ({ secured: true, writable: false })));
  });

  it('leaves nothing on its connection for the next caller, even after a failure', async () => {
    await expect(database.asTenant(grant.tenant, ({ client }) => client.query('SELECT 1 / 0'))).rejects.toThrow();
    await database.asTenant(grant.tenant, distinct('ref', 'sessions'));
    expect(await database.asOwner(grant.owner, distinct('principal', 'sessions'))).toEqual(['alice']);
  });
});

it('the entities describe the tables that the migrations make', async () => {
  const { upQueries } = await database.dataSource.driver.createSchemaBuilder().log();
  expect(upQueries.map(({ query }) => query)).toEqual([]);
});
