import { eventually, newTenant } from '../support';
import { ok, pauseProjector, refusal, User } from '../support/api';
import { type Deployment, newDeployment, SINGLE } from './harness/deployment';

jest.setTimeout(300_000);

let deployment: Deployment;
let alice: User;
beforeAll(async () => {
  deployment = await newDeployment(SINGLE);
  const token = await deployment.token({ tenant: newTenant(), principal: 'alice' });
  alice = new User({ url: deployment.urls[0] } as never, token);
});
afterAll(() => deployment.destroy());

const probe = async (name: string, path: string) => (await fetch(deployment.operatorUrls[name] + path)).status;
const untilLogged = (name: string, text: string) =>
  eventually(() => deployment.member(name).output().includes(text), { timeoutMs: 180_000 });
const untilReady = async (ready: boolean) =>
  eventually(async () => (await alice.get('/readyz')).status === (ready ? 200 : 503));

it('waits for NATS and then for Postgres, alive but not ready, and can be stopped meanwhile', async () => {
  const [retention, gateway] = [deployment.member('retention-1'), deployment.member('gateway-1')];
  deployment.services.forEach((service) => service.launch());
  for (const { name } of deployment.services) {
    await untilLogged(name, 'Waiting for NATS');
    expect([await probe(name, '/healthz'), await probe(name, '/readyz')]).toEqual([200, 503]);
  }
  expect(await retention.stop()).toBe(0);
  retention.launch();

  await deployment.member('nats-1').start();
  await Promise.all([gateway.ready(), untilLogged('ingest-1', 'Waiting for Postgres')]);
  expect(await probe('ingest-1', '/readyz')).toBe(503);
  expect(await refusal(alice.append('early', ['one']))).toMatchObject({ code: 'UNAVAILABLE', retryable: true });

  await deployment.member('postgres').start();
  await deployment.ready();
  expect(await ok(alice.append('early', ['one'], { durability: 'projected' }))).toMatchObject({ last_seq: 1 });
});

it('refuses clearly while NATS is down, then reconnects, and an open tail carries on', async () => {
  const broker = deployment.member('nats-1');
  await ok(alice.append('broker', ['before']));
  const tail = await alice.tail('broker');
  await tail.until('caught_up');

  await broker.kill();
  await untilReady(false);
  expect(await refusal(alice.append('broker', ['after'], { key: 'k' }))).toMatchObject({ code: 'UNAVAILABLE' });
  expect(await refusal(alice.read('broker'))).toMatchObject({ code: 'UNAVAILABLE', availability: 'unknown' });

  await broker.start();
  await eventually(() => ok(alice.append('broker', ['after'], { key: 'k', durability: 'projected' })));
  await tail.until('event', 2);
  expect(tail.events.map(({ data }) => data)).toEqual(['before', 'after']);
  await untilReady(true);
});

it('goes on appending and tailing while Postgres is down, and calls reads unknown', async () => {
  const postgres = deployment.member('postgres');
  await ok(alice.append('database', ['before'], { durability: 'projected' }));
  const tail = await alice.tail('database');
  await tail.until('caught_up');

  await postgres.kill();
  await untilReady(false);
  await ok(alice.append('database', ['during'], { key: 'k' }));
  expect(await tail.until('event', 2)).toMatchObject({ data: 'during' });
  expect(await refusal(alice.read('database'))).toMatchObject({ availability: 'unknown', reason: 'query_failed' });

  await postgres.start();
  await eventually(() => ok(alice.append('database', ['after'], { key: 'l', durability: 'projected' })));
  expect(await eventually(() => alice.data('database'))).toEqual(['before', 'during', 'after']);
});

it('answers the requests in hand on SIGTERM, tells open tails to reconnect, and exits with 0', async () => {
  const tail = await alice.tail('drained');
  await tail.until('caught_up');
  const resumeProjector = await pauseProjector(deployment);
  const inHand = alice.append('drained', ['last'], { durability: 'projected' });
  await tail.until('event');

  const exits = ['gateway-1', 'ingest-1'].map((name) => deployment.member(name).stop());
  expect(await tail.until('problem')).toMatchObject({ code: 'UNAVAILABLE', retryable: true });
  await eventually(async () => (await probe('ingest-1', '/readyz')) === 503);
  await resumeProjector();

  expect(await ok(inHand)).toMatchObject({ last_seq: 1 });
  expect(await Promise.all(exits)).toEqual([0, 0]);
  expect(await Promise.all(deployment.services.map((service) => service.stop()))).toEqual([0, 0, 0, 0, 0]);
});
