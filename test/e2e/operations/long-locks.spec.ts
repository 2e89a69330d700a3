import { Database, holding } from '#projections';
import { eventually, sharedStack } from '../../support';
import { sql } from '../../support/api';

const UNUSED_LOCK = -1000;

let database;
beforeAll(async () => (database = await Database.open(sharedStack().databaseUrl, console)));
afterAll(() => database.close());

const pidOf = async (client) => (await client.query('SELECT pg_backend_pid() AS pid')).rows[0].pid;

it('keeps the connection of a long backup or repair from falling silent, which would end it', async () => {
  const held = await holding(database, UNUSED_LOCK, { wait: false }, async (client) => {
    const pid = await pidOf(client);
    const lastQuery = async () =>
      (await sql(sharedStack(), 'SELECT query FROM pg_stat_activity WHERE pid = $1', [pid]))[0].query;
    await eventually(async () => !(await lastQuery()).includes('pg_backend_pid'), { everyMs: 250 });
    return holding(database, UNUSED_LOCK, { wait: false }, async () => 'taken twice');
  });
  expect(held).toEqual({ result: null });
});

it('fails work whose lock was lost on the way', async () => {
  const interrupted = holding(database, UNUSED_LOCK, { wait: true }, async (client) => {
    const failed = new Promise((resolve) => client.once('error', resolve));
    await sql(sharedStack(), 'SELECT pg_terminate_backend($1)', [await pidOf(client)]);
    await failed;
  });
  await expect(interrupted).rejects.toThrow(/terminat/);
});
