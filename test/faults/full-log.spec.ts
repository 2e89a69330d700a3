import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { logStreamName } from '#broker';
import { eventually, startStack, tempDir } from '../support';
import { ok, refusal, sessionPath, Tenant } from '../support/api';
import { withOperatorPort } from '../support/operator';
import { without } from '../support/stored';
import { newDeployment, SINGLE } from './harness/deployment';
import { withNats } from './harness/nats';
import { isProjected } from './harness/projection';

jest.setTimeout(300_000);

const MIB = 2 ** 20;
const FULL = { code: 'UNAVAILABLE', retryable: true, detail: expect.stringMatching(/is full/) };

/** Smaller and smaller appends, until not even the smallest fits. Gives how many did. */
async function fill(user, sizes = [100_000, 5000, 1]) {
  let stored = 0;
  for (const bytes of sizes) while ((await user.append('big', ['x'.repeat(bytes)])).status === 200) stored += 1;
  return stored;
}

/** Some sessions, a lease and a share, then a log that takes nothing more. */
async function setUp(stack, sizes?) {
  const tenant = new Tenant(stack);
  const [alice, admin] = await Promise.all([tenant.user(), tenant.admin()]);
  const { lease } = await ok(alice.post(sessionPath('small', '/lease'), { holder: 'runner', ttl_seconds: 3600 }));
  await ok(alice.append('shared', ['one']));
  const share = await ok(alice.post(sessionPath('shared', '/shares'), {}));
  await ok(alice.put(sessionPath('child'), { parent: 'shared' }));
  const stored = await fill(alice, sizes);
  // A renewal is smaller than any append.
  await eventually(async () => (await alice.post(sessionPath('small', '/lease/renew'), { lease })).status !== 200);
  return { alice, admin, lease, share, stored };
}

async function expectOnlyTheReserveToWork({ alice, admin, lease, share }) {
  const ordinary = [
    alice.append('big', ['more']),
    alice.put(sessionPath('small'), { labels: { title: 'new' } }),
    alice.post(sessionPath('small', '/lease/renew'), { lease }),
    alice.reset('small'),
    alice.post(sessionPath('shared', '/shares'), {}),
    alice.post(sessionPath('shared', '/fork'), { to: 'copy' }),
  ];
  for (const problem of await Promise.all(ordinary.map(refusal))) expect(problem).toMatchObject(FULL);

  await ok(admin.put('/v1/admin/sessions/small/hold', { reason: 'a dispute' }, { principal: 'alice' }));
  await ok(admin.delete('/v1/admin/sessions/small/hold', { principal: 'alice' }));
  await ok(alice.delete(sessionPath('shared', `/shares/${share.id}`)));
  expect(await ok(alice.erase('shared', { cascade: true, forget: true }))).toMatchObject({ erased: 1 });
  await ok(admin.post('/v1/admin/tokens/revoke', { principal: 'mallory' }));
  await ok(admin.put('/v1/admin/policy', { max_sessions_per_principal: 50 }));
}

describe('a shard at SESSIONLOG_LOG_MAX_BYTES', () => {
  let stack, operator;
  const stateOf = async () => (await withNats(stack.natsUrl, ({ streams }) => streams.info(logStreamName(0)))).state;
  beforeAll(async () => {
    operator = await withOperatorPort({ SESSIONLOG_LOG_MAX_BYTES: String(2 * MIB), SESSIONLOG_SWEEP_SECONDS: '0.5' });
    stack = await startStack({ env: operator.env });
  });
  afterAll(() => stack.stop());

  it.each([
    [
      'pruning',
      (_, admin) => admin.put('/v1/admin/policy', { retention: { message_ttl_days: 1e-8, prune_grace_hours: 0 } }),
    ],
    ['an erasure', (user) => user.erase('big')],
  ])('keeps its reserve, is still read, says so, and is freed by %s', async (_, free) => {
    const filled = await setUp(stack);
    const { alice, admin, stored } = filled;
    expect((await stateOf()).bytes).toBeLessThanOrEqual(0.9 * 2 * MIB);
    await expectOnlyTheReserveToWork(filled);
    expect(await ok(alice.read('big', { order: 'desc', limit: 1 }))).toMatchObject({ events: [{ seq: stored }] });

    expect(await ok(alice.get('/readyz'))).toEqual({
      status: 'degraded',
      problems: [expect.stringMatching(/Shard 0 .* full/)],
    });
    expect([(await alice.get('/readyz?strict')).status, (await operator.get('/readyz?strict')).status]).toEqual([
      503, 503,
    ]);
    expect(await (await operator.get('/readyz')).text()).toMatch(/^degraded\nShard 0/);
    expect(await operator.metric('sessionlog_room_bytes{limit="shard",shard="0"}')).toBeLessThan(0);
    expect(await operator.metric('sessionlog_writes_refused_total{cause="full"}')).toBeGreaterThanOrEqual(7);

    await ok(free(alice, admin));
    await eventually(async () => (await stateOf()).bytes < MIB / 25);
    expect(await ok(alice.append('big', ['x'.repeat(100_000)]))).toMatchObject({ first_seq: stored + 1 });
    expect(await ok(alice.get('/readyz'))).toEqual({ status: 'ok' });
    await ok(admin.delete('/v1/admin/principals/alice'));
    await eventually(async () => (await stateOf()).messages === 0);
  });

  it('is freed also at its very size, and tells how long the erasure has been waiting', async () => {
    const { alice } = await setUp(stack);
    const { bytes } = await stateOf();
    await withNats(stack.natsUrl, ({ streams }) => streams.update(logStreamName(0), { max_bytes: bytes + 1 }));
    const waiting = () => operator.metric('sessionlog_oldest_pending_erasure_seconds');
    await eventually(async () => (await waiting()) === 0);
    await without('disposal', stack, async () => {
      await ok(alice.erase('big'));
      await eventually(async () => (await waiting()) > 0);
    });
    await eventually(() => ok(alice.append('big', ['x'.repeat(1_200_000)], { durability: 'projected' })));
    await eventually(async () => (await waiting()) === 0);
  });

  it('loses nothing when the setting is lowered below what it holds', async () => {
    const before = await stateOf();
    await stack.stop();
    stack = await startStack({ dataDir: stack.dataDir, env: { SESSIONLOG_LOG_MAX_BYTES: String(MIB) } });
    expect(await stateOf()).toMatchObject({ bytes: before.bytes, last_seq: before.last_seq });
    expect(await refusal((await new Tenant(stack).user()).append('any', ['one']))).toMatchObject(FULL);
  });
});

it("keeps a reserve under the account's limit, without any setting", async () => {
  const config = join(tempDir(), 'nats.conf');
  writeFileSync(config, readFileSync(join(__dirname, '../../deploy/nats/nats.conf'), 'utf8').replace('1TB', '4MB'));
  const deployment = await newDeployment({ ...SINGLE, natsConfig: config });
  try {
    await deployment.start();
    const filled = await setUp({ url: deployment.urls[0], token: deployment.token });
    const { alice, admin, stored } = filled;
    await ok(admin.get('/v1/admin/sessions'));
    await eventually(async () => (await admin.get('/v1/admin/policy')).status === 503, { everyMs: 0 });
    await expectOnlyTheReserveToWork(filled);

    await ok(alice.erase('big'));
    expect(await eventually(() => ok(alice.append('big', ['x'.repeat(100_000)])))).toMatchObject({
      first_seq: stored + 1,
    });
  } finally {
    await deployment.destroy();
  }
});

it('starts no mend that does not fit, mends a small session in the reserve, and lets the large one be forgotten', async () => {
  const config = join(tempDir(), 'nats.conf');
  writeFileSync(config, readFileSync(join(__dirname, '../../deploy/nats/nats.conf'), 'utf8').replace('1TB', '4MB'));
  const deployment = await newDeployment({ ...SINGLE, natsConfig: config });
  try {
    await deployment.start();
    const tenant = new Tenant({ url: deployment.urls[0], token: deployment.token } as never);
    const [alice, admin] = await Promise.all([tenant.user(), tenant.admin()]);
    for (const ref of ['small', 'big', 'held', 'small']) await ok(alice.append(ref, ['first']));
    await ok(alice.append('held', ['x'.repeat(600_000)]));
    await ok(admin.put('/v1/admin/sessions/held/hold', { reason: 'a dispute' }, { principal: 'alice' }));
    await fill(alice);
    await eventually(() => isProjected(deployment));

    const bytes = () =>
      withNats(deployment.natsUrl, async ({ streams }) => (await streams.info(logStreamName(0))).state.bytes);
    const before = await bytes();
    await withNats(deployment.natsUrl, async ({ streams }) => {
      for (const position of [1, 2, 3]) await streams.deleteMessage(logStreamName(0), position);
    });
    await deployment.member('replay-1').kill();
    await deployment.member('replay-1').start();
    await eventually(() => /Mended a session/.test(deployment.member('replay-1').output()));
    await ok(admin.put('/v1/admin/sessions/small/hold', { reason: 'a dispute' }, { principal: 'alice' }));
    await eventually(() => /A mend failed/.test(deployment.member('replay-1').output()));
    expect((await bytes()) - before).toBeLessThan(10_000);

    expect(await refusal(alice.erase('big'))).toMatchObject({ detail: expect.stringContaining('with forget') });
    expect(await ok(admin.delete('/v1/admin/principals/alice'))).toEqual({ erased: 1, held: 2 });
    await eventually(() => ok(alice.append('big', ['x'.repeat(100_000)])));
    expect(await alice.data('big')).toHaveLength(1);
    expect(await deployment.cli('repair')).toMatchObject({ code: 0 });
    expect(await alice.data('held')).toHaveLength(2);
  } finally {
    await deployment.destroy();
  }
});

const disk = tempDir();
const mount = () => spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=400m', 'tmpfs', disk]).status === 0;
const unmount = () => spawnSync('umount', ['--lazy', disk]).status === 0;
// No hook runs for tests that a filter leaves out, so only a hook may leave it mounted.
const mayMount = mount() && unmount();
if (!mayMount) process.stderr.write('Skipping the tests of a full disk: they need the right to mount a tmpfs.\n');

(mayMount ? describe : describe.skip)('a small disk', () => {
  const dataDir = join(disk, 'data');
  const freeBytes = () => statfsSync(disk).bavail * statfsSync(disk).bsize;
  let stack, alice;
  beforeAll(async () => {
    expect(mount()).toBe(true);
    stack = await startStack({ dataDir });
  });
  afterAll(async () => {
    await stack?.stop();
    unmount();
  });

  it('takes writes after a restart, though the log is larger than what is free', async () => {
    alice = await new Tenant(stack).user();
    await eventually(() => existsSync(join(dataDir, 'ballast')));
    for (let megabytes = 0; megabytes < 120; megabytes += 4)
      await ok(alice.append(`big ${megabytes % 8}`, ['x'.repeat(4 * MIB)]));
    writeFileSync(join(disk, 'other'), Buffer.alloc(freeBytes() - 90 * MIB));

    await stack.stop();
    stack = await startStack({ dataDir });
    alice = Object.assign(alice, { stack });
    await ok(alice.append('small', ['one'], { durability: 'projected' }));
  });

  it('can be freed by an erasure when something else has filled it to the last byte', async () => {
    writeFileSync(join(disk, 'more'), Buffer.alloc(freeBytes() - 30 * MIB));
    await eventually(async () => expect(await refusal(alice.append('small', ['two']))).toMatchObject(FULL));
    expect(() => writeFileSync(join(disk, 'the rest'), randomBytes(freeBytes() + MIB))).toThrow(/ENOSPC/);

    await eventually(async () => (await alice.erase('big 0')).status === 202);
    await eventually(() => freeBytes() > 80 * MIB, { timeoutMs: 120_000 });
    await eventually(() => ok(alice.append('small', ['three'], { key: 'three', durability: 'projected' })));
    expect(await ok(alice.view('big 4'))).toMatchObject({ last_seq: 15, availability: 'retained' });
  });
});
