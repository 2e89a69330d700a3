import { DAY_MS as DAY, HOUR_MS as HOUR } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, User } from '../../support/api';
import { storedCommits } from '../../support/stored';
import { useTimedStack } from '../../support/timed-stack';
import { heartbeat, reasonsOf, runner, userTurn } from './runner';

// Until the last test, no sweep runs.
const timed = useTimedStack({ SESSIONLOG_SWEEP_SECONDS: '1000000' });
const timeOf = (ms: number) => new Date(ms).toISOString();

/** A user turn at 23:00 UTC. */
async function lateChat(reset?: object, create?: object) {
  const tenant = await timed.tenant(reset && { reset });
  const deadlineMs = timed.advanceTo(23) + 5 * HOUR;
  const first = await ok(tenant.alice.append('main', [userTurn], { create }));
  return { ...tenant, ...runner(tenant.alice), first, deadlineMs };
}

it('resets once for a turn at 23:00, a heartbeat at 04:30 and a turn at 09:00', async () => {
  const { alice, first, generations, deadlineMs } = await lateChat();
  expect((await ok(alice.view('main'))).expires_at).toBe(timeOf(deadlineMs));
  timed.advanceTo(4.5);
  await ok(alice.append('main', [heartbeat]));
  timed.advanceTo(9);
  const { session_id } = await ok(alice.append('main', [userTurn]));

  expect(session_id).not.toBe(first.session_id);
  expect(await generations()).toMatchObject([
    {
      generation: 1,
      session_id: first.session_id,
      first_seq: 1,
      last_seq: 1,
      ended_at: timeOf(deadlineMs),
      reason: 'daily',
    },
    {
      generation: 2,
      session_id,
      first_seq: 2,
      last_seq: 3,
      started_at: timeOf(deadlineMs),
      ended_at: null,
      reason: null,
    },
  ]);
  expect((await ok(alice.read('main'))).events).toMatchObject([{ seq: 2 }, { seq: 3 }]);
  expect((await ok(alice.messages('main'))).messages).toMatchObject([{ generation: 1 }, { generation: 2 }]);
});

it('lets neither heartbeats nor reads move the idle clock, and heartbeats churn no generation', async () => {
  const { alice, generations } = await lateChat({ mode: 'idle', idle_seconds: 5 * 3600 });
  const seen = [];
  for (let beat = 0; beat < 8; beat++) {
    timed.advance(2 * HOUR);
    await ok(alice.read('main'));
    seen.push((await ok(alice.append('main', [heartbeat]))).generation);
  }
  expect(seen).toEqual([1, 1, 2, 2, 2, 2, 2, 2]);
  expect(reasonsOf(await generations())).toEqual(['idle', null]);
});

it('has a reader and a writer past the deadline agree, and racing appends roll once', async () => {
  const { name, alice, first, generations } = await lateChat();
  timed.advanceTo(5);
  const page = await ok(alice.read('main'));
  expect(page).toMatchObject({ generation: 2, events: [], availability: 'retained' });
  expect((await ok(alice.view('main'))).session_id).toBe(page.session_id);
  const stale = await refusal(alice.append('main', [userTurn], { expected_generation: first.generation }));
  expect(stale).toMatchObject({ code: 'SEQ_CONFLICT', generation: 2, last_seq: 1 });
  expect((await storedCommits(timed.stack, name, 'main')).log).toBe(1);

  const receipts = await Promise.all([1, 2, 3, 4].map(() => ok(alice.append('main', [userTurn]))));
  expect(receipts.map(({ session_id }) => session_id)).toEqual(Array(4).fill(page.session_id));
  expect(reasonsOf(await generations())).toEqual(['daily', null]);
});

it("goes by a session's own hour and zone", async () => {
  const { alice, deadlineMs } = await lateChat(undefined, { reset: { at_hour: 6, time_zone: 'Asia/Kolkata' } });
  expect((await ok(alice.view('main'))).expires_at).toBe(timeOf(deadlineMs - 3.5 * HOUR));
});

it('resets a bound session under the unconfigured default, and carries its binding and labels over', async () => {
  const { alice, bind, resolve } = await lateChat(undefined, { labels: { app: 'chat' } });
  await bind();
  timed.advanceTo(5);
  expect(await ok(alice.view('main'))).toMatchObject({ generation: 2, labels: { app: 'chat' } });
  await ok(alice.append('main', [userTurn]));
  expect(await resolve()).toMatchObject({ decision: 'reuse' });
});

it('spares a bound session under exempt_bound, until max_age beats both binding and lease', async () => {
  const { alice, bind, resolve, acquire, renew, generations } = await lateChat({
    exempt_bound: true,
    max_age_seconds: 48 * 3600,
  });
  await bind();
  timed.advance(47.6 * HOUR);
  const { lease, generation } = await ok(acquire());
  expect(generation).toBe(1);

  timed.advance(0.5 * HOUR);
  expect(await resolve()).toEqual({ decision: 'none' });
  expect(await refusal(renew(lease))).toMatchObject({ code: 'SESSION_TAKEN_OVER', reason: 'reset' });
  expect(await ok(alice.view('main'))).toMatchObject({ generation: 2, lease: null });
  expect(reasonsOf(await generations())).toEqual(['max_age', null]);
});

it('lets a lease postpone the reset by one hour, and no more', async () => {
  const { alice, acquire, leases, deadlineMs } = await lateChat();
  timed.advanceTo(3.75);
  const { lease } = await ok(acquire());
  timed.advanceTo(4.5);
  expect(await ok(alice.append('main', ['still answering'], { lease }))).toMatchObject({ generation: 1 });
  timed.advanceTo(5.1);
  expect(await refusal(alice.append('main', ['too late'], { lease }))).toMatchObject({ reason: 'reset' });
  expect(await leases()).toMatchObject([{ reason: 'reset', ended_at: timeOf(deadlineMs + HOUR) }]);
});

it('applies a changed policy from the next write, and leaves a passed deadline passed', async () => {
  const { alice, setPolicy } = await lateChat();
  await ok(alice.append('rewritten', [userTurn]));
  await setPolicy({ reset: { mode: 'none' } });
  await ok(alice.append('rewritten', [userTurn]));
  timed.advanceTo(5);
  expect((await ok(alice.append('main', [userTurn]))).generation).toBe(2);
  expect(await ok(alice.view('rewritten'))).toMatchObject({ generation: 1, expires_at: null });
});

it('tells a live reader of the deadline and ends a read token, with nothing written', async () => {
  const { alice } = await lateChat();
  const { token } = await ok(alice.post('/v1/sessions/main/read-tokens', { ttl_seconds: 86_400 }));
  const guest = new User(timed.stack, token);
  const [tail, guestTail] = [await alice.tail('main'), await guest.tail('main')];
  await Promise.all([tail.until('caught_up'), guestTail.until('caught_up')]);

  timed.advanceTo(5);
  expect(await tail.until('rolled')).toEqual({
    session_id: (await ok(alice.view('main'))).session_id,
    generation: 2,
    reason: 'daily',
  });
  expect((await guestTail.until('problem')).code).toBe('PERMISSION_DENIED');
  expect((await refusal(guest.read('main'))).code).toBe('PERMISSION_DENIED');

  await ok(alice.append('main', [userTurn]));
  await tail.until('event', 2);
  expect([tail.named('rolled').length, guestTail.events.length]).toEqual([1, 1]);
});

it('resets nothing at a restart, and has sweeps record a due reset once', async () => {
  const before = await lateChat();
  await ok(before.acquire());
  const { retention, ...view } = await ok(before.alice.view('main'));
  await timed.start();
  const { name, alice } = await timed.tenant(undefined, before.name);
  expect(await ok(alice.view('main'))).toMatchObject(view);

  const commits = async (ref: string) => (await storedCommits(timed.stack, name, ref)).log;
  for (const witness of ['day 1', 'day 2', 'day 3']) {
    await ok(alice.append(witness, [userTurn]));
    timed.advance(DAY);
    await eventually(async () => (await commits(witness)) === 2 && (await commits('main')) > 2);
  }
  expect(await commits('main')).toBe(3);
  expect(reasonsOf(await runner(alice).generations())).toEqual(['daily', null]);
}, 300_000);
