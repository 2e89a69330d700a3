import { housekeepingKey } from '#auth';
import { logStreamName, sessionSubject } from '#broker';
import { eventually, runCli, type Stack, startStack } from '../support';
import { ok, refusal, sql, Tenant } from '../support/api';
import { withOperatorPort } from '../support/operator';
import { storedCommits } from '../support/stored';
import { withNats } from './harness/nats';

jest.setTimeout(180_000);

const UNKNOWN = { code: 'UNAVAILABLE', availability: 'unknown' };
const projected = { durability: 'projected' };
const changed = (bytes: Uint8Array, at: number) => Buffer.from(bytes).fill(bytes.at(at) ^ 0x40, at, at + 1);

let stack: Stack;
let operator;
beforeAll(async () => {
  operator = await withOperatorPort({ SESSIONLOG_SWEEP_SECONDS: '0.5', SESSIONLOG_SCRUB_SECONDS: '0.5' });
  stack = await startStack({ env: operator.env });
});
afterAll(() => stack.stop());

async function setUp() {
  const tenant = new Tenant(stack);
  const [alice, admin] = await Promise.all([tenant.user(), tenant.admin()]);
  const key = housekeepingKey({ tenant: tenant.name, principal: 'alice', ref: 'harmed' });
  const subject = sessionSubject('log', 0, key);
  for (const text of ['one', 'two']) await ok(alice.append('harmed', [text], projected));
  return {
    alice,
    admin,
    stored: () => storedCommits(stack, tenant.name, 'harmed'),
    /** Appends a changed copy of the last commit. */
    publish: (change) =>
      withNats(stack.natsUrl, async (manager) => {
        const { data } = await manager.streams.getMessage(logStreamName(0), { last_by_subj: subject });
        await manager.jetstream().publish(subject, change(data));
      }),
    async loseFromLog(commit: number) {
      const [{ position }] = await sql(stack, 'SELECT position FROM commits WHERE session_hash = $1 AND commit = $2', [
        key.sessionHash,
        commit,
      ]);
      await withNats(stack.natsUrl, ({ streams }) => streams.deleteMessage(logStreamName(0), Number(position)));
    },
    spoilInPostgres: (commit: number) =>
      sql(
        stack,
        'UPDATE commits SET bytes = set_byte(bytes, length(bytes) - 3, 33) WHERE session_hash = $1 AND commit = $2',
        [key.sessionHash, commit],
      ),
  };
}

describe('what one copy still has', () => {
  it('is put back by the scrub, though nobody asks for the session', async () => {
    const { loseFromLog, stored } = await setUp();
    const before = await operator.metric('sessionlog_mended_sessions_total{kind="lost"}');
    await loseFromLog(1);
    await eventually(
      async () => (await operator.metric('sessionlog_mended_sessions_total{kind="lost"}')) === (before ?? 0) + 1,
    );
    await eventually(async () => expect(await stored()).toEqual({ log: 2, postgres: 2 }));
  });

  it('is put back when a writer or a reader meets the gap, in whichever copy', async () => {
    const { alice, loseFromLog, spoilInPostgres } = await setUp();
    await loseFromLog(2);
    expect(await ok(alice.append('harmed', ['three'], projected))).toMatchObject({ first_seq: 3 });
    await spoilInPostgres(1);
    expect(await alice.data('harmed')).toEqual(['one', 'two', 'three']);
  });

  it('lets a session whose last commit is gone be erased', async () => {
    const { admin, loseFromLog, stored } = await setUp();
    await Promise.all([loseFromLog(1), loseFromLog(2)]);
    expect(await ok(admin.delete('/v1/admin/principals/alice'))).toEqual({ erased: 1, held: 0 });
    await eventually(async () => expect(await stored()).toEqual({ log: 0, postgres: 0 }));
  });

  it('is all of a commit whose format byte is damaged', async () => {
    const { alice, publish } = await setUp();
    await publish((bytes) => Buffer.from(bytes).fill(2, 0, 1));
    await eventually(() => ok(alice.append('harmed', ['three'], { key: 'k', ...projected })));
    expect(await alice.data('harmed')).toEqual(['one', 'two', 'three']);
  });
});

describe('a last commit that neither copy can read', () => {
  const force = { principal: 'alice', force: true };

  it.each([
    ['has a flipped bit', (bytes) => changed(bytes, bytes.length - 3)],
    ['is cut short', (bytes) => bytes.subarray(0, 20)],
    ['is empty', () => Buffer.alloc(0)],
  ])('makes its own session unknown, and stops no other, if it %s', async (_, damage) => {
    const { alice, admin, publish, stored } = await setUp();
    const [harmedTail, soundTail] = await Promise.all([alice.tail('harmed'), alice.tail('sound')]);
    await harmedTail.until('caught_up');
    await publish(damage);

    expect(await refusal(alice.read('harmed'))).toMatchObject(UNKNOWN);
    await ok(alice.append('sound', ['two'], projected));
    expect(await refusal(alice.messages('harmed'))).toMatchObject(UNKNOWN);
    expect(await refusal(alice.append('harmed', ['two']))).toMatchObject({ detail: expect.stringMatching(/damaged/) });

    expect(await alice.data('sound')).toEqual(['two']);
    expect(await soundTail.until('event')).toMatchObject({ data: 'two' });
    expect(harmedTail.events).toMatchObject([{ data: 'one' }, { data: 'two' }]);
    harmedTail.close();
    const { sessions } = await ok(alice.list());
    expect(Object.fromEntries(sessions.map(({ ref, availability }) => [ref, availability]))).toEqual({
      sound: 'retained',
      harmed: 'unknown',
    });

    expect(await refusal(alice.erase('harmed'))).toMatchObject({
      status: 503,
      detail: expect.stringContaining('force'),
    });
    expect(await refusal(alice.erase('harmed', { force: true }))).toMatchObject({ code: 'PERMISSION_DENIED' });
    await ok(admin.erase('harmed', force));
    await eventually(async () => expect(await stored()).toEqual({ log: 0, postgres: 0 }));
    expect(await ok(alice.append('harmed', ['anew']))).toMatchObject({ first_seq: 1 });
    const { entries } = await ok(admin.get('/v1/admin/audit', { action: 'session.erase.forced' }));
    expect(entries).toMatchObject([{ actor: 'root', principal: 'alice', ref: 'harmed' }]);
  });

  it('is named by verify, repair and the monitoring, and does not stop a rebuild', async () => {
    const { dataDir } = stack;
    const { alice, admin, publish, stored } = await setUp();
    await ok(alice.append('sound', ['one']));
    await publish(() => Buffer.from('garbage'));
    for (const command of ['verify', 'repair']) {
      expect(await runCli([command], { dataDir })).toMatchObject({
        code: 1,
        stdout: expect.stringContaining('harmed'),
      });
    }
    expect(await runCli(['rebuild'], { dataDir })).toMatchObject({ code: 0 });
    expect(await ok(alice.list({ availability: 'retained' }))).toMatchObject({
      stale: false,
      sessions: [{ ref: 'sound' }],
    });
    expect(await operator.metric('sessionlog_diverged_sessions{state="beyond_mending"}')).toBe(1);
    expect(await ok(alice.get('/readyz'))).toEqual({
      status: 'degraded',
      problems: [expect.stringContaining('cannot be mended: 1')],
    });

    expect(await ok(admin.delete('/v1/admin/principals/alice'))).toEqual({ erased: 1, held: 0, damaged: 1 });
    expect(await ok(admin.delete('/v1/admin/principals/alice', { force: true }))).toEqual({ erased: 1, held: 0 });
    await eventually(async () => expect(await stored()).toEqual({ log: 0, postgres: 0 }));
    expect(await runCli(['verify'], { dataDir })).toMatchObject({ code: 0 });
  });

  it('keeps the hold that it was last known to have, and force alone overrides no hold', async () => {
    const { alice, admin, publish } = await setUp();
    await ok(admin.put('/v1/admin/sessions/harmed/hold', { reason: 'a dispute' }, { principal: 'alice' }));
    const both = { ...force, despite_hold: true };
    expect(await refusal(admin.erase('harmed', both))).toMatchObject({ code: 'ON_HOLD' });

    await publish(() => Buffer.from('garbage'));
    expect(await refusal(admin.erase('harmed', force))).toMatchObject({ code: 'ON_HOLD' });
    expect(await ok(admin.delete('/v1/admin/principals/alice', { force: true }))).toEqual({ erased: 0, held: 1 });
    await ok(admin.erase('harmed', both));
    expect(await alice.data('harmed')).toEqual([]);
    const { entries } = await ok(admin.get('/v1/admin/audit', { action: 'session.erase.forced_despite_hold' }));
    expect(entries).toHaveLength(1);
  });

  it('is not pruned, and the sweep does not call that ok', async () => {
    const { admin, publish } = await setUp();
    const failed = async () =>
      (await operator.metric('sessionlog_sweep_duration_seconds_count{sweep="retention",outcome="failed"}')) ?? 0;
    await publish(() => Buffer.from('garbage'));
    const before = await failed();
    await ok(admin.put('/v1/admin/policy', { retention: { message_ttl_days: 1e-8, prune_grace_hours: 0 } }));
    await eventually(async () => (await failed()) > before);
    await ok(admin.erase('harmed', force));
  });
});

it('stops projecting at a commit of a later format, says which release is needed, and skips nothing', async () => {
  const { alice, admin, publish } = await setUp();
  await publish((bytes) => Buffer.concat([Buffer.from(bytes).fill(2, 0, 1), Buffer.from('more')]));
  await ok(alice.append('sound', ['one']));

  const needed = /stopped at a commit of format 2, which needs a release of sessionlog after 0\.2\.0/;
  await eventually(() => expect(stack.output()).toMatch(needed));
  expect((await ok(alice.get('/readyz'))).problems).toContainEqual(expect.stringMatching(needed));
  expect(await operator.metric('sessionlog_projection_lag{shard="0"}')).toBeGreaterThanOrEqual(2);
  expect(await runCli(['repair'], { dataDir: stack.dataDir })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(needed),
  });
  expect(await refusal(alice.read('harmed'))).toMatchObject(UNKNOWN);
  expect(await alice.data('sound')).toEqual(['one']);

  await ok(admin.erase('harmed', { principal: 'alice', force: true }));
  await ok(alice.append('sound', ['two'], projected));
});
