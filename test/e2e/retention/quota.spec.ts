import { eventually, runCli, type Stack, startStack } from '../../support';
import { ok, pauseProjector, refusal, sessionPath, Tenant, type User } from '../../support/api';

const LIMIT = 100_000;
const PART = ['x'.repeat(30_000)];
const exceeded = { status: 429, code: 'QUOTA_EXCEEDED', retryable: false };

let stack: Stack;
let tenant: Tenant;
let [alice, admin]: User[] = [];

beforeAll(async () => {
  stack = await startStack({ env: { SESSIONLOG_TENANT_MAX_BYTES: String(LIMIT) } });
});
beforeEach(async () => {
  tenant = new Tenant(stack);
  [alice, admin] = [await tenant.user(), await tenant.admin()];
});
afterAll(() => stack.stop());

async function fill(): Promise<void> {
  for (const ref of ['a', 'b', 'c']) await ok(alice.append(ref, PART, { key: ref }));
  expect(await refusal(alice.append('d', PART))).toMatchObject(exceeded);
}
const usage = async () => (await ok(admin.get('/v1/admin/stats'))).usage;
const quota = (...args: string[]) => runCli(['quota', tenant.name, ...args], { dataDir: stack.dataDir });

it("refuses one tenant's writes past it, stores nothing of them, and shows the usage", async () => {
  await fill();
  expect(await refusal((await tenant.user('bob')).append('main', PART))).toMatchObject(exceeded);
  expect(await refusal(alice.view('d'))).toMatchObject({ code: 'NOT_FOUND' });
  expect(await ok(alice.append('a', PART, { key: 'a' }))).toMatchObject({ replayed: true });
  await ok((await new Tenant(stack).user()).append('a', PART));

  const { bytes, max_bytes } = await usage();
  expect([Math.floor(bytes / 10_000), max_bytes]).toEqual([9, LIMIT]);
});

it('holds against writes that race, and those that Postgres does not have yet', async () => {
  await ok(alice.append('first', ['small']));
  const resumeProjector = await pauseProjector(stack);
  const answers = await Promise.all(Array.from({ length: 10 }, (_, index) => alice.append(`s${index}`, PART))).finally(
    resumeProjector,
  );
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 200, ...Array(7).fill(429)]);
});

it('answers each of the appends that wait together by itself', async () => {
  await fill();
  const together = [
    alice.append('a', PART),
    alice.append('a', PART),
    alice.append('a', PART, { key: 'a' }),
    alice.append('a', ['small']),
  ];
  expect((await Promise.all(together)).map(({ status }) => status)).toEqual([429, 429, 200, 200]);
});

it('gives the room of an erasure back at once', async () => {
  await fill();
  await ok(alice.erase('a'));
  await ok(alice.append('d', PART));
});

it('gives the room of a prune back', async () => {
  await fill();
  await ok(admin.put('/v1/admin/policy', { retention: { message_ttl_days: 1e-9, prune_grace_hours: 0 } }));
  await ok(admin.post('/v1/admin/sweep'));
  await eventually(() => ok(alice.append('d', PART)));
});

it("takes the operator's limit for one tenant, which its admin cannot change", async () => {
  const { lease } = await ok(alice.post(sessionPath('a', '/lease'), { holder: 'runner' }));
  expect((await quota('1')).stdout).toMatch(/^The tenant stores \d+ bytes, and may store 1 bytes/);
  await ok(admin.put('/v1/admin/policy', { max_sessions_per_principal: 7 }));
  await eventually(async () => (await usage()).max_bytes === 1);
  expect(await refusal(alice.append('a', ['small']))).toMatchObject(exceeded);
  expect(await refusal(alice.put(sessionPath('a'), { labels: { a: 'b' } }))).toMatchObject(exceeded);

  for (const step of ['renew', 'release']) await ok(alice.post(sessionPath('a', `/lease/${step}`), { lease }));
  await ok(admin.put('/v1/admin/sessions/a/hold', { reason: 'a case' }, { principal: 'alice' }));

  await quota('none');
  await eventually(() => ok(alice.append('a', ['x'.repeat(2 * LIMIT)])));
  expect(JSON.parse((await quota('default', '--json')).stdout)).toMatchObject({ override: null });
  await eventually(async () => (await usage()).max_bytes === LIMIT);
  expect(await quota('1GB')).toMatchObject({ stderr: expect.stringContaining('whole number') });
});
