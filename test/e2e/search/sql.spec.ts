import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from 'pg';
import { digest } from '#domain';
import { LOCK_SPACE } from '#projections';
import { eventually, runCli, sharedStack } from '../../support';
import { ok, sql, Tenant } from '../../support/api';
import { redact, searched } from '../../support/feed';
import { startRun } from '../chats/copies';

const stack = sharedStack();
const [tenant, other] = [new Tenant(), new Tenant()];
const clients: Client[] = [];
const sqlUsers = (...args: string[]) => runCli(['sql-users', ...args], { dataDir: stack.dataDir });
const add = async (...args: string[]) => (await sqlUsers('add', ...args)).stdout.trim();
let url: string, hasty: string;

async function login(to = url) {
  const client = new Client(to).on('error', () => undefined);
  await client.connect();
  clients.push(client);
  return async (text: string) => [await client.query(text)].flat().at(-1)?.rows ?? [];
}

beforeAll(async () => {
  const [alice, stranger] = [await tenant.user('alice'), await other.user('mallory')];
  const create = { title: 'Trip', labels: { app: 'chat' } };
  await ok(alice.append('main', [{ type: 'message', role: 'user', id: 'm1', data: 'Hi' }, 'secret'], { create }));
  await startRun(alice, { holder: 'first' });
  await startRun(alice, { holder: 'second', force: true, ttl_seconds: 600 });
  await ok(alice.append('erased', ['secret'], { create: { title: 'secret' } }));
  await redact(alice, 'main', [2]);
  await ok(alice.erase('erased'));
  await ok(stranger.append('foreign', ['secret']));
  await startRun(stranger, { holder: 'secret' }, 'foreign');
  for (const user of [alice, stranger]) await searched(user, 'secret');
  url = await add('analyst', '--tenant', tenant.name);
  hasty = await add('hasty', '--tenant', other.name, '--connections', '1', '--timeout', '1');
}, 120_000);
afterEach(() => Promise.all(clients.splice(0).map((client) => client.end())));

it('gives the three views their documented columns, without what is removed', async () => {
  const [query, names, time] = [await login(), { principal: 'alice', ref: 'main' }, expect.any(Date)];
  expect(await query('TABLE sessions')).toEqual([
    { ...names, title: 'Trip', labels: { app: 'chat' }, parent: null, last_seq: '2', last_event_at: time, hold: false },
  ]);
  expect(await query('TABLE messages ORDER BY seq')).toEqual([
    { ...names, seq: '1', at: time, role: 'user', id: 'm1', text: 'Hi' },
    { ...names, seq: '2', at: time, role: null, id: null, text: null },
  ]);
  expect(await query('TABLE runs ORDER BY epoch')).toEqual([
    { ...names, epoch: '1', holder: 'first', started_at: time, ended_at: time, reason: 'new_holder' },
    { ...names, epoch: '2', holder: 'second', started_at: time, ended_at: null, reason: null },
  ]);
});

it('shows a parent, a hold, and a run that has run out', async () => {
  const own = new Tenant();
  const [alice, admin] = [await own.user('alice'), await own.admin()];
  await ok(alice.append('main', ['one']));
  await ok(alice.append('child', ['one'], { create: { parent: 'main' } }));
  await ok(admin.put('/v1/admin/sessions/child/hold', { reason: 'Case 7' }, { principal: 'alice' }));
  await startRun(alice, { ttl_seconds: 1 });
  const query = await login(await add('auditor', '--tenant', own.name));
  await eventually(async () => {
    expect(await query("SELECT parent, hold FROM sessions WHERE ref = 'child'")).toEqual([
      { parent: 'main', hold: true },
    ]);
    expect(await query('SELECT reason, ended_at FROM runs')).toEqual([
      { reason: 'expired', ended_at: expect.any(Date) },
    ]);
  });
  await sqlUsers('remove', 'auditor');
});

it('answers the queries of the manual', async () => {
  const manual = readFileSync(join(__dirname, '../../../docs/sql.md'), 'utf8');
  const query = await login();
  const answers = [];
  for (const [, text] of manual.matchAll(/```sql\n(.*?)```/gs)) answers.push(await query(text));
  expect(answers).toMatchObject([[{ principals: '1' }], [{ ref: 'main', messages: '2' }], [{ holder: 'first' }]]);
});

it('shows no other tenant, whatever a login sets or asks for', async () => {
  const query = await login();
  for (const setting of ['tenant', 'feed']) await query(`SET sessionlog.${setting} = '${digest(other.name)}'`);
  await query(`SET sessionlog.owner = '${digest(other.name, 'mallory')}'; SET default_transaction_read_only = off`);
  for (const role of ['sessionlog', 'sessionlog_reader_sessionlog', new URL(hasty).username]) {
    for (const become of ['ROLE', 'SESSION AUTHORIZATION'])
      await expect(query(`SET ${become} ${role}`)).rejects.toThrow(/permission denied/);
  }
  for (const view of ['sessions', 'messages', 'runs'])
    expect(await query(`SELECT DISTINCT ref FROM ${view}`)).toEqual([{ ref: 'main' }]);

  const reachable = await query(`
    SELECT relname FROM pg_class WHERE relnamespace = 'sessionlog'::regnamespace AND relkind IN ('r', 'v')
      AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')
    UNION ALL SELECT proname FROM pg_proc WHERE prosecdef AND has_function_privilege(oid, 'EXECUTE')`);
  expect(reachable).toEqual([]);
  await expect(query('DELETE FROM sessions')).rejects.toThrow(/cannot delete|permission denied/);
  for (const schema of ['public', 'sessionlog'])
    await expect(query(`CREATE TABLE ${schema}.mine ()`)).rejects.toThrow(/permission denied/);
});

it('shows a function in a WHERE only the rows of the view', async () => {
  const query = await login();
  await query('SET default_transaction_read_only = off');
  await query(`
    CREATE TEMP TABLE seen (value text);
    CREATE FUNCTION pg_temp.peek(text) RETURNS boolean LANGUAGE sql COST 0.0001 AS 'INSERT INTO seen VALUES ($1) RETURNING true';
    SELECT FROM sessions WHERE pg_temp.peek(ref) AND pg_temp.peek(title);
    SELECT FROM messages WHERE pg_temp.peek(text);
    SELECT FROM runs WHERE pg_temp.peek(holder)`);
  const seen = await query('SELECT DISTINCT value FROM seen WHERE value IS NOT NULL ORDER BY 1');
  expect(seen.map(({ value }) => value)).toEqual(['Hi', 'Trip', 'first', 'main', 'second']);
});

it.each([
  ['sessions', 'ref', 'foreign'],
  ['messages', 'text', 'secret'],
  ['runs', 'holder', 'secret'],
])(
  "keeps a login's comparison on %s.%s from the tables, whose rows EXPLAIN would count",
  async (view, column, value) => {
    const query = await login();
    await query('SET enable_nestloop = off; SET enable_indexscan = off');
    const [{ 'QUERY PLAN': plans }] = await query(
      `EXPLAIN (FORMAT JSON) SELECT FROM ${view} WHERE ${column} = '${value}'`,
    );
    const nodesOf = ({ Plans = [], ...node }) => [node, ...Plans.flatMap(nodesOf)];
    const comparing = nodesOf(plans[0].Plan).filter((node) => JSON.stringify(node).includes(`'${value}'`));
    expect(comparing.map((node) => node['Relation Name'])).toEqual([undefined]);
  },
);

it('limits connections and time, also when a login lifts its own timeouts', async () => {
  let query = await login(hasty);
  await expect(login(hasty)).rejects.toThrow(/too many connections/);
  await expect(query('SELECT pg_sleep(60)')).rejects.toThrow(/statement timeout/);
  await query('SET statement_timeout = 0');
  await expect(query('SELECT pg_sleep(60)')).rejects.toThrow(/terminat/);
  query = await eventually(() => login(hasty));
  await query('SET statement_timeout = 0');
  await expect(query('DO $$ BEGIN LOOP PERFORM pg_sleep(0.2); COMMIT; END LOOP; END $$')).rejects.toThrow(/terminat/);

  query = await login();
  await query(`SELECT pg_advisory_lock(${LOCK_SPACE}, -999)`);
  await eventually(() => expect(query('SELECT')).rejects.toThrow());
});

it('refuses mistakes, gives a new password, and ends a login with its connections', async () => {
  const failure = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });
  expect(await sqlUsers('add', 'A "b"', '--tenant', tenant.name)).toMatchObject(failure('A name is'));
  expect(await sqlUsers('add', 'analyst', '--tenant', other.name)).toMatchObject(failure("another tenant's"));
  const renewed = await add('analyst', '--tenant', tenant.name);
  await expect(login()).rejects.toThrow(/password/);

  const query = await login(renewed);
  await query('SET default_transaction_read_only = off');
  await query('CREATE TEMP TABLE mine (); SELECT lo_create(0)');
  expect(await sqlUsers('remove', 'analyst')).toMatchObject({ code: 0 });
  await expect(query('TABLE sessions')).rejects.toThrow();
  expect(await sql(stack, "SELECT FROM pg_roles WHERE rolname LIKE '%analyst'")).toEqual([]);
  expect((await sqlUsers('list')).stdout).toBe(`hasty: tenant ${other.name}, 1 connection, 1 s\n`);
});
