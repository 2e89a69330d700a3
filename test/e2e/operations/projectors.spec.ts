import { Injectable, Module } from '@nestjs/common';
import { Pairing, ProjectionsModule, Projectors } from '#projections';
import { Rebuild, RecoveryModule, Repair, Verification } from '#recovery';
import { readSettings, runCommand, runServices } from '#runtime';
import { gateway } from '../../../apps/gateway/src';
import { ingest } from '../../../apps/ingest/src';
import { replay } from '../../../apps/replay/src';
import { retention } from '../../../apps/retention/src';
import { layoutOf } from '../../../apps/cli/src/data-dir/layout';
import { startServers } from '../../../apps/cli/src/servers/local-servers';
import { Comparer } from '../../../libs/recovery/src/mending/comparer';
import { eventually, startStack } from '../../support';
import { sql } from '../../support/api';
import { append, call, read } from './http';
import { hashOf } from './inside';

jest.setTimeout(120_000);

let outOfOrder = false;

/** A row for each commit that holds events. */
@Injectable()
class Tally {
  name = 'tally';
  id = 1;
  tables = ['tallies'];

  constructor(projectors: Projectors) {
    projectors.add(this);
  }

  async project(client, commits) {
    if (outOfOrder) throw new Error('Out of order');
    for (const { address, commit } of commits) {
      const values = [address.sessionHash, commit.counters.commit];
      if (commit.facts.some(({ fact }) => fact === 'erased'))
        await client.query('DELETE FROM tallies WHERE session_hash = $1 AND commit < $2', values);
      if (commit.eventCount > 0)
        await client.query('INSERT INTO tallies VALUES ($1, $2, $3) ON CONFLICT DO NOTHING', [
          ...values,
          commit.eventCount,
        ]);
    }
  }

  async matches(manager, { sessionHash }, commits) {
    const rows = await manager.query('SELECT events FROM tallies WHERE session_hash = $1', [sessionHash]);
    let missing = -rows.reduce((sum, { events }) => sum + events, 0);
    for await (const { eventCount } of commits) missing += eventCount;
    return missing === 0;
  }
}

@Module({ imports: [ProjectionsModule], providers: [Tally] })
class TallyModule {}

let servers, services, settings, stack;

beforeAll(async () => {
  const earlier = await startStack();
  await append(earlier, 'from-before', [1, 2, 3], { durability: 'projected' });
  const { connection } = earlier;
  await earlier.stop();

  servers = await startServers(layoutOf(earlier.dataDir), {});
  await sql(
    servers,
    `CREATE TABLE tally_checkpoints (shard integer PRIMARY KEY, position bigint NOT NULL);
     CREATE TABLE tallies (session_hash text, commit integer, events integer, PRIMARY KEY (session_hash, commit))`,
  );
  settings = readSettings({
    ...earlier.env,
    SESSIONLOG_NATS_URL: servers.natsUrl,
    SESSIONLOG_DATABASE_URL: servers.databaseUrl,
    SESSIONLOG_PORT: '0',
    SESSIONLOG_SWEEP_SECONDS: '0.2',
    SESSIONLOG_LOG_LEVEL: 'error',
  });
  services = await runServices([ingest, replay, retention, gateway, { name: 'tally', module: TallyModule }], settings);
  stack = { url: services.url, connection };
});

afterAll(async () => {
  await services?.stop();
  await servers?.stop();
});

const tallied = async (ref) =>
  (await sql(servers, 'SELECT events FROM tallies WHERE session_hash = $1 ORDER BY commit', [hashOf(ref)])).map(
    ({ events }) => events,
  );
const untilTallied = (ref, counts) => eventually(async () => expect(await tallied(ref)).toEqual(counts));

const run = (command, ...args) =>
  runCommand([RecoveryModule, TallyModule], settings, async (app) => {
    await app.get(Pairing).join();
    return app.get(command).run(...args, () => undefined);
  });

it('gives a new projector what was written before it, and then what follows', async () => {
  await untilTallied('from-before', [3]);
  await append(stack, 'from-before', [4]);
  await untilTallied('from-before', [3, 1]);
});

it('goes on reading and writing while it fails, but destroys nothing that it has yet to pass', async () => {
  await append(stack, 'erased', [1]);
  await untilTallied('erased', [1]);
  const secondTries = 'SELECT FROM disposals WHERE session_hash = $1 AND due_at > $2';
  const destroyed = async () => (await sql(servers, secondTries, [hashOf('erased'), Date.now() + 60_000])).length > 0;

  outOfOrder = true;
  await append(stack, 'meanwhile', [1, 2], { durability: 'projected' });
  expect(await read(stack, 'meanwhile')).toEqual([1, 2]);
  expect((await call(stack, 'DELETE', '/v1/sessions/erased')).status).toBe(202);
  expect(await run(Verification)).toMatchObject({ unprojected: [0] });
  expect([await tallied('meanwhile'), await destroyed()]).toEqual([[], false]);

  outOfOrder = false;
  await untilTallied('meanwhile', [2]);
  await untilTallied('erased', []);
  await eventually(async () => expect(await destroyed()).toBe(true));
});

it('has verify clear sound sessions in bulk, and compare only the edited one by itself', async () => {
  const refs = ['sound', 'edited'];
  for (const ref of refs) await append(stack, ref, [1, 2]);
  for (const ref of refs) await untilTallied(ref, [2]);
  const setTally = (events) =>
    sql(servers, 'UPDATE tallies SET events = $2 WHERE session_hash = $1', [hashOf('edited'), events]);
  const compare = jest.spyOn(Comparer.prototype, 'compare');
  await setTally(9);
  try {
    expect((await run(Verification)).findings).toMatchObject([{ session: { ref: 'edited' } }]);
    const compared = compare.mock.calls.map(([{ sessionHash }]) => sessionHash);
    expect(refs.filter((ref) => compared.includes(hashOf(ref)))).toEqual(['edited']);
  } finally {
    compare.mockRestore();
    await setTally(2);
  }
});

it.each([
  ['rebuild', () => run(Rebuild)],
  ['repair', () => run(Repair, 'all')],
])('has verify find its edited row, and %s put that right', async (ref, remedy) => {
  await append(stack, ref, [1, 2]);
  await untilTallied(ref, [2]);
  await sql(servers, 'UPDATE tallies SET events = 9 WHERE session_hash = $1', [hashOf(ref)]);

  expect((await run(Verification)).findings).toMatchObject([
    { session: { ref }, kind: 'misprojected', problem: expect.stringContaining('rows of tally') },
  ]);
  await remedy();
  expect(await tallied(ref)).toEqual([2]);
  expect(await run(Verification)).toMatchObject({ findings: [], unprojected: [] });
});
