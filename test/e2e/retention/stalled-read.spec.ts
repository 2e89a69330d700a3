import { setTimeout as sleep } from 'node:timers/promises';
import { housekeepingKey } from '#auth';
import { Bus, Shards } from '#broker';
import { Log, RemovalWatermarks } from '#log';
import { Database, Histories, TOMBSTONE_STAYS_MS } from '#projections';
import { createLogger } from '#runtime';
import { DecodedStates } from '../../../libs/projections/src/reads/decoded-states';
import { eventually } from '../../support';
import { ok, Tenant } from '../../support/api';

const tenant = new Tenant();
const logger = createLogger('silent');
let bus: Bus;
let database: Database;

beforeAll(async () => {
  bus = await Bus.connect(tenant.stack.natsUrl, 'test', logger);
  database = await Database.open(tenant.stack.databaseUrl, logger);
});
afterAll(() => Promise.all([bus.close(), database.close()]));

/** Runs `meanwhile` between a read's snapshot of Postgres and its walk of the log. */
async function stalledRead(ref: string, meanwhile: (subjectIsEmpty: () => Promise<boolean>) => Promise<unknown>) {
  const key = housekeepingKey({ tenant: tenant.name, principal: 'alice', ref });
  const log = new Log(bus, new Shards(bus, { replicas: 1 } as never).open(1));
  const walk = log.walk.bind(log);
  jest.spyOn(log, 'walk').mockImplementationOnce(async function* (...given) {
    await meanwhile(async () => (await log.head(key)).position === 0);
    yield* walk(...given);
  });
  return new Histories(bus, database, log, new RemovalWatermarks(bus), new DecodedStates()).read(
    key,
    (history) => history && history.session.counters.lastSeq,
  );
}

it('does not serve a session that was forgotten, tombstone and all, while the read stalled', async () => {
  const alice = await tenant.user('alice');
  await ok(alice.append('forgotten', ['a', 'b'], { durability: 'projected' }));

  const read = stalledRead('forgotten', async (subjectIsEmpty) => {
    await ok(alice.erase('forgotten', { forget: true }));
    await eventually(subjectIsEmpty, { timeoutMs: 30_000 });
  });
  expect(await read).toBeNull();
});

it('serves a session that is still there after as long a stall', async () => {
  const alice = await tenant.user('alice');
  await ok(alice.append('kept', ['a', 'b'], { durability: 'projected' }));
  expect(await stalledRead('kept', () => sleep(TOMBSTONE_STAYS_MS + 10))).toBe(2);
});
