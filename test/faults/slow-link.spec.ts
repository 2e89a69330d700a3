import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support';
import { ok, pauseProjector, sql, Tenant } from '../support/api';
import { type Deployment, newDeployment, SINGLE } from './harness/deployment';

jest.setTimeout(240_000);

let deployment: Deployment;
const tenant = (name: string) => new Tenant({ ...deployment, url: deployment.urls[0] } as never, name);

beforeAll(async () => {
  deployment = await newDeployment({ ...SINGLE, proxied: true });
  await deployment.start();
});
afterAll(() => deployment.destroy());

it.each(['gateway', 'replay', 'ingest'])(
  "makes a tenant that moves much wait for a slow link of %s's, which stays up",
  async (role) => {
    const [mallory, alice] = [await tenant(`noisy-${role}`).user(), await tenant(`quiet-${role}`).user()];
    const large = ['x'.repeat(4_000_000)];
    await ok(mallory.append('main', large, { durability: 'projected' }));
    await ok(mallory.read('main'));
    const tail = await alice.tail('main');

    const { nats } = deployment.links[`${role}-1`];
    nats.bytesPerMs = 8000;
    const flood = Array.from({ length: 40 }, (_, index) => [
      ...(role === 'ingest' ? [] : [mallory.read('main')]),
      ...(role === 'replay' ? [] : [mallory.append(`s${index}`, large)]),
    ]);
    let answers;
    void Promise.all(flood.flat()).then((all) => (answers = all));
    let sent = 0;
    for (; !answers; await sleep(100)) {
      await ok(alice.append('main', [String(++sent)]));
      await ok(alice.view('main'));
    }
    nats.bytesPerMs = Infinity;

    await tail.until('event', sent);
    expect(answers.filter(({ status }) => status === 200).length).toBeGreaterThan(10);
    expect(answers.filter(({ status, body }) => status !== 200 && !body.retryable)).toEqual([]);
    expect(deployment.member(`${role}-1`).output()).not.toContain('Lost the connection to NATS');
  },
);

it('holds no connection to Postgres while reads wait for NATS', async () => {
  const alice = await tenant('behind').user();
  await ok(alice.append('main', ['projected'], { durability: 'projected' }));
  const resumeProjector = await pauseProjector(deployment);
  const { nats } = deployment.links['replay-1'];
  try {
    for (let sent = 0; sent < 60; sent++) await ok(alice.append('main', ['x'.repeat(100_000)]));
    nats.bytesPerMs = 8000;
    let pages;
    void Promise.all([{}, { order: 'desc' }].map((query) => alice.read('main', query))).then((all) => (pages = all));

    const waiting = `SELECT FROM pg_stat_activity WHERE query LIKE '%SET LOCAL ROLE sessionlog_reader%'
      AND state = 'idle in transaction' AND state_change < now() - interval '1 second'`;
    let held = 0;
    await eventually(async () => ((held += (await sql(deployment, waiting)).length), pages !== undefined));
    expect(held).toBe(0);
    expect(pages.map(({ body }) => body.events.map(({ seq }) => seq).slice(0, 2))).toEqual([
      [1, 2],
      [61, 60],
    ]);
  } finally {
    nats.bytesPerMs = Infinity;
    await resumeProjector();
  }
});
