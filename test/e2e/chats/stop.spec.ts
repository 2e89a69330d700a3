import { SECOND_MS } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, Tenant } from '../../support/api';
import { reasonsOf, runner } from '../lifecycle/runner';
import { numbers, startRun, useTwoCopies } from './copies';

const STOP = '/v1/sessions/main/stop';
const STOPPED = { code: 'SESSION_TAKEN_OVER', reason: 'stopped' };
const { timed, tenant } = useTwoCopies(['ingest', 'session-lifecycle']);

it('tells the holder in every answer, lets it finish, and ends its lease as stopped', async () => {
  const { alice, elsewhere } = await tenant();
  const run = await startRun(alice);
  const tail = await alice.tail('main');
  expect((await ok(run.write(0, ['He']))).stop_requested).toBe(false);
  expect(await elsewhere.post(STOP, { grace_seconds: 60 })).toMatchObject({ status: 202, body: { stopping: true } });

  const told = [
    (await tail.until('lease', 2)).lease,
    (await ok(alice.view('main'))).lease,
    await ok(run.write(1, ['llo'])),
    await ok(run.append('Hello')),
    await ok(run.renew()),
  ];
  expect(told.map(({ stop_requested }) => stop_requested)).toEqual(Array(5).fill(true));

  await ok(run.release());
  expect(await tail.until('lease', 3)).toEqual({ lease: null, reason: 'stopped' });
  expect(reasonsOf(await runner(alice).leases())).toEqual(['stopped']);
  expect(await alice.data('main')).toEqual(['Hello']);
});

it('ends the lease after the grace, which no renewal and no second stop lengthens', async () => {
  const { alice, elsewhere } = await tenant();
  const run = await startRun(alice);
  const tail = await elsewhere.tail('main');
  await ok(alice.post(STOP, { grace_seconds: 40 }));
  timed.advance(20 * SECOND_MS);
  await ok(run.renew());
  await ok(alice.post(STOP, { grace_seconds: 60 }));
  timed.advance(20 * SECOND_MS);

  for (const late of [run.append('late'), run.write(0, ['late']), run.renew()])
    expect(await refusal(late)).toMatchObject(STOPPED);
  expect(await tail.until('lease', 3)).toEqual({ lease: null, reason: 'stopped' });
  const next = await startRun(alice);
  expect(await ok(next.write(0, ['next']))).toEqual({ next_index: 1, stop_requested: false });
});

it('gives 5 s by default, and none with a grace of 0', async () => {
  const { alice } = await tenant();
  const run = await startRun(alice);
  const fromMs = timed.now();
  await ok(alice.request('POST', STOP));
  const stoppedAtMs = Date.parse((await ok(run.renew())).expires_at) - 5 * SECOND_MS;
  expect([stoppedAtMs >= fromMs, stoppedAtMs <= timed.now()]).toEqual([true, true]);
  expect((await alice.nats('session.stop', { ref: 'main', grace_seconds: 0 })).data).toEqual({ stopping: true });
  expect(await refusal(run.append('late'))).toMatchObject(STOPPED);
});

it('stops nothing but the run that is meant', async () => {
  const { alice } = await tenant();
  expect((await refusal(alice.post(STOP, {}))).code).toBe('NOT_FOUND');
  await ok((await startRun(alice)).release());
  expect(await ok(alice.post(STOP, {}))).toEqual({ stopping: false });
  const second = await startRun(alice);
  expect(await ok(alice.post(STOP, { epoch: 1 }))).toEqual({ stopping: false });
  expect((await ok(second.renew())).stop_requested).toBeUndefined();
  for (const grace_seconds of [-1, 61, '5'])
    expect((await refusal(alice.post(STOP, { grace_seconds }))).code).toBe('INVALID_REQUEST');
});

it("takes the write scope, or an admin's, whose stop is audited", async () => {
  const { alice, admin, name } = await tenant();
  await startRun(alice);
  const reader = await new Tenant(timed.stack, name).user('alice', 'read', 1e9);
  expect((await refusal(reader.post(STOP, {}))).code).toBe('PERMISSION_DENIED');
  expect(await ok(admin.post(STOP, {}, { principal: 'alice' }))).toEqual({ stopping: true });
  await eventually(async () => (await admin.get('/v1/admin/audit')).text.includes('session.stop'));
});

it.each([
  ['a release', 'released', (run) => run.release()],
  ['a takeover', 'new_holder', (_, user) => runner(user).acquire({ force: true })],
])('races %s and the next run, which it never stops', async (rival, otherwise, race) => {
  const { alice, elsewhere } = await tenant();
  for (const round of numbers(0, 10)) {
    const run = await startRun(alice, { force: true });
    const stop = () => ok(elsewhere.post(STOP, { epoch: run.epoch, grace_seconds: 60 }));
    const succeed = async () => (await ok(race(run, alice))) && undefined;
    const [{ stopping }] =
      round % 2 ? await Promise.all([stop(), succeed()]) : (await Promise.all([succeed(), stop()])).reverse();
    const next = await startRun(alice, { force: true });
    expect(await stop()).toEqual({ stopping: false });
    expect((await ok(next.write(0, ['next']))).stop_requested).toBe(false);

    const { reason } = (await runner(alice).leases()).find(({ epoch }) => epoch === run.epoch);
    expect(reason).toBe(stopping && rival === 'a release' ? 'stopped' : otherwise);
  }
});
