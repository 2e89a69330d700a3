import { eventually, runCli, type Stack, startStack } from '../../support';
import { ok, pauseProjector, sessionPath, Tenant, type User } from '../../support/api';
import { storedCommits, withNats } from '../../support/stored';

let stack: Stack;
let tenant: Tenant;
let alice: User;

beforeAll(async () => void (stack = await startStack()));
beforeEach(async () => {
  tenant = new Tenant(stack);
  alice = await tenant.user('alice', 'read write bindings');
});
afterAll(() => stack.stop());

const cli = (command: string) => runCli([command], { dataDir: stack.dataDir });
const hasCommits = (count: number) =>
  eventually(async () =>
    expect(await storedCommits(stack, tenant.name, 'main')).toEqual({ log: count, postgres: count }),
  );

/** The last position of the log, and of every bucket that callers write to. */
const positions = () =>
  withNats(stack, async (connection) => {
    const streams = await (await connection.jetstreamManager()).streams.list().next();
    return streams.filter(({ config }) => !/AUDIT|_meta/.test(config.name)).map(({ state }) => state.last_seq);
  });

it('writes nothing for what changes nothing', async () => {
  const admin = await tenant.admin();
  await ok(alice.append('erased', ['gone']));
  const repeatable = [
    () => ok(alice.put(sessionPath('main'), { labels: { a: '1', b: '2' }, reset: { mode: 'none' } })),
    () => ok(alice.put(sessionPath('main'), { reset: { mode: 'none' }, labels: { b: '2', a: '1' } })),
    () => ok(alice.erase('erased')),
    async () =>
      expect(
        (await alice.nats('binding.put', { ref: 'main', provider: 'p', binding: { provider_session_id: 'x' } })).ok,
      ).toBe(true),
    () => ok(admin.put('/v1/admin/policy', { retention: { message_ttl_days: 30 } })),
    () => ok(admin.post('/v1/admin/tokens/revoke', { jti: 'stolen' })),
  ];
  for (const call of repeatable) await call();
  await eventually(async () => (await ok(alice.view('erased'))).erasure === 'done');

  const before = await positions();
  for (const call of repeatable) await call();
  expect(await positions()).toEqual(before);
});

describe('renewals', () => {
  let lease: string;
  const renew = () => ok(alice.post(sessionPath('main', '/lease/renew'), { lease }));
  async function renewOften(): Promise<string> {
    for (let count = 0; count < 30; count++) await renew();
    return (await renew()).expires_at;
  }
  beforeEach(async () => void ({ lease } = await ok(alice.post(sessionPath('main', '/lease'), { holder: 'runner' }))));

  it('take one commit between other writes, which a rebuild finds too', async () => {
    await renewOften();
    await hasCommits(2);
    await ok(alice.append('main', ['one'], { lease }));
    const expiresAt = await renewOften();
    await hasCommits(4);

    expect(await cli('verify')).toMatchObject({ code: 0 });
    expect(await cli('rebuild')).toMatchObject({ code: 0 });
    expect((await ok(alice.view('main'))).lease).toMatchObject({ expires_at: expiresAt });
    expect(stack.output()).not.toContain('Mended');
  });

  it('leave live readers, lagging reads and idempotency keys as they are', async () => {
    const first = await ok(alice.append('main', ['one'], { lease, key: 'k' }));
    const tail = await alice.tail('main');
    await renew();
    await hasCommits(3);
    const resumeProjector = await pauseProjector(stack);
    try {
      const expiresAt = await renewOften();
      expect((await ok(alice.view('main'))).lease).toMatchObject({ expires_at: expiresAt });
      expect(await ok(alice.append('main', ['one'], { lease, key: 'k' }))).toEqual({ ...first, replayed: true });
      await renewOften();
      expect(await ok(alice.append('main', ['one'], { lease, key: 'k' }))).toEqual({ ...first, replayed: true });
      await ok(alice.append('main', ['two'], { lease }));
    } finally {
      await resumeProjector();
    }
    await tail.until('event', 2);
    expect(tail.frames.map(({ name }) => name)).toEqual(['event', 'lease', 'caught_up', 'event']);
    await hasCommits(4);
    expect(stack.output()).not.toContain('Mended');
  });
});
