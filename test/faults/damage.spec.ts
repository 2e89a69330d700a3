import { housekeepingKey } from '#auth';
import { logStreamName, sessionSubject } from '#log';
import { eventually, runCli, startStack, type Stack } from '../support';
import { ok, refusal, Tenant } from '../support/api';
import { withNats } from './harness/nats';

jest.setTimeout(180_000);

const LOG_BYTES = 2 * 2 ** 20;

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ env: { SESSIONLOG_LOG_MAX_BYTES: String(LOG_BYTES), SESSIONLOG_SWEEP_SECONDS: '0.5' } });
});
afterAll(() => stack.stop());

describe('a full stream', () => {
  /** Smaller and smaller appends, until not even the smallest fits. Gives how many did. */
  async function fill(user) {
    let stored = 0;
    for (const bytes of [100_000, 5000, 1]) {
      while ((await user.append('big', ['x'.repeat(bytes)])).status === 200) stored += 1;
    }
    return stored;
  }

  it.each([
    [
      'pruning',
      (_, admin) => admin.put('/v1/admin/policy', { retention: { message_ttl_days: 1e-8, prune_grace_hours: 0 } }),
    ],
    ['an erasure', (user) => user.erase('big')],
  ])('refuses appends clearly, is still read, and is freed by %s', async (_, free) => {
    const tenant = new Tenant(stack);
    const [alice, admin] = await Promise.all([tenant.user(), tenant.admin()]);
    const stored = await fill(alice);

    expect(await refusal(alice.append('big', ['more']))).toMatchObject({
      code: 'UNAVAILABLE',
      retryable: true,
      detail: expect.stringMatching(/is full.*SESSIONLOG_LOG_MAX_BYTES/),
    });
    expect(await ok(alice.read('big', { order: 'desc', limit: 1 }))).toMatchObject({
      availability: 'retained',
      events: [{ seq: stored }],
    });

    await ok(free(alice, admin));
    await eventually(async () => {
      const { state } = await withNats(stack.natsUrl, (manager) => manager.streams.info(logStreamName(0)));
      expect(state.bytes).toBeLessThan(LOG_BYTES / 100);
    });
    expect(await ok(alice.append('big', ['x'.repeat(100_000)]))).toMatchObject({ first_seq: stored + 1 });
  });
});

describe('a commit that cannot be decoded', () => {
  const changed = (bytes: Uint8Array, at: number) => Buffer.from(bytes).fill(bytes.at(at) ^ 0x40, at, at + 1);

  it.each([
    ['has a flipped bit', (bytes) => changed(bytes, bytes.length - 3)],
    ['is of a later format', (bytes) => changed(bytes, 0)],
    ['is cut short', (bytes) => bytes.subarray(0, 20)],
    ['is empty', () => Buffer.alloc(0)],
  ])('makes its own session unknown, and stops no other, if it %s', async (_, damage) => {
    const tenant = new Tenant(stack);
    const alice = await tenant.user();
    await ok(alice.append('harmed', ['one'], { durability: 'projected' }));
    const [harmedTail, soundTail] = await Promise.all([alice.tail('harmed'), alice.tail('sound')]);
    await harmedTail.until('caught_up');

    const subject = sessionSubject(
      'log',
      0,
      housekeepingKey({ tenant: tenant.name, principal: 'alice', ref: 'harmed' }),
    );
    await withNats(stack.natsUrl, async (manager) => {
      const { data } = await manager.streams.getMessage(logStreamName(0), { last_by_subj: subject });
      await manager.jetstream().publish(subject, damage(data));
    });

    const unknown = { code: 'UNAVAILABLE', availability: 'unknown' };
    expect(await refusal(alice.read('harmed'))).toMatchObject(unknown);
    await ok(alice.append('sound', ['two'], { durability: 'projected' }));
    expect(await refusal(alice.read('harmed'))).toMatchObject(unknown);
    expect(await refusal(alice.messages('harmed'))).toMatchObject(unknown);
    expect(await refusal(alice.append('harmed', ['two']))).toMatchObject({ detail: expect.stringMatching(/damaged/) });

    expect(await alice.data('sound')).toEqual(['two']);
    expect(await soundTail.until('event')).toMatchObject({ data: 'two' });
    expect(harmedTail.events).toMatchObject([{ data: 'one' }]);
    harmedTail.close();
    const { sessions } = await ok(alice.list());
    expect(Object.fromEntries(sessions.map(({ ref, availability }) => [ref, availability]))).toEqual({
      sound: 'retained',
      harmed: 'unknown',
    });
  });

  it('is named by verify, and does not stop a rebuild', async () => {
    const { dataDir } = stack;
    const alice = await new Tenant(stack).user();
    await ok(alice.append('sound', ['one']));
    const verified = await runCli(['verify'], { dataDir });
    expect(verified).toMatchObject({ code: 1, stdout: expect.stringContaining('harmed') });
    expect(await runCli(['rebuild'], { dataDir })).toMatchObject({ code: 0 });
    expect(await ok(alice.list())).toMatchObject({ stale: false, sessions: [{ ref: 'sound', last_seq: 1 }] });
  });
});
