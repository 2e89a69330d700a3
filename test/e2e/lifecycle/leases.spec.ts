import { eventually } from '../../support';
import { ok, refusal } from '../../support/api';
import { compaction, heartbeat, quietTenant, reasonsOf, runner, userTurn } from './runner';

const entry = (role: string, data: object) => ({ type: 'message', role, id: 'm1', data });
const assistant = entry('assistant', { message: { role: 'assistant', content: [] } });
const toolResult = entry('toolResult', { toolCallId: 'c1', toolName: 'grep', isError: false, content: [] });
const bashExecution = entry('bashExecution', { command: 'ls', output: '', cancelled: false, truncated: false });

async function leased(more = {}) {
  const { alice } = await quietTenant();
  const calls = runner(alice);
  await ok(alice.append('main', [userTurn]));
  const grant = await ok(calls.acquire(more));
  return { alice, ...calls, grant, lease: grant.lease };
}

describe.each([false, true])('under a lease with exclusive: %s, an append without it', (exclusive) => {
  it.concurrent.each([
    ['a user turn', [assistant, userTurn], 'user_turn', 'user_turn'],
    ['system events', [heartbeat, { ...userTurn, system: true }], 'goes on', 'goes on'],
    ['runner entries', [assistant, toolResult, bashExecution, heartbeat], 'goes on', 'refused'],
    ['a toolResult that lacks fields', [entry('toolResult', { content: [] })], 'foreign_write', 'refused'],
    ['a message without id', [{ ...assistant, id: null }], 'foreign_write', 'refused'],
    ['an entry that is no message', [toolResult, compaction], 'foreign_write', 'refused'],
  ])('holds %s', async (_, events, byDefault, ifExclusive) => {
    const { alice, lease, grant, leases } = await leased({ exclusive });
    const expected = exclusive ? ifExclusive : byDefault;
    const intrusion = await alice.append('main', events);
    const held = { code: 'LEASE_HELD', holder: 'runner', expires_at: grant.expires_at };
    expect(intrusion.body).toMatchObject(expected === 'refused' ? held : { first_seq: 2 });

    const own = await alice.append('main', [compaction], { lease });
    const lastSeq = expected === 'refused' ? 1 : 1 + events.length;
    const lost = expected === 'user_turn' || expected === 'foreign_write';
    expect(own.body).toMatchObject(
      lost ? { code: 'SESSION_TAKEN_OVER', reason: expected } : { first_seq: lastSeq + 1 },
    );
    expect(reasonsOf(await leases())).toEqual([lost ? expected : null]);
  });
});

it.concurrent('shows where the holder began, and its token to nobody else', async () => {
  const { alice, grant, lease, acquire } = await leased();
  expect(grant).toMatchObject({ epoch: 1, generation: 1, last_seq: 1 });
  const view = await alice.view('main');
  expect(view.body.lease).toEqual({
    epoch: 1,
    holder: 'runner',
    expires_at: grant.expires_at,
    start_cursor: grant.start_cursor,
  });
  expect(view.text + (await acquire()).text + (await alice.get('/v1/sessions/main/leases')).text).not.toContain(lease);

  await ok(alice.append('main', ['The', 'answer'], { lease }));
  expect(await alice.data('main', { after: grant.start_cursor })).toEqual(['The', 'answer']);
});

it.concurrent('is left as it was by refused appends, reads and settings', async () => {
  const { alice, lease } = await leased();
  const before = await ok(alice.view('main'));
  expect((await refusal(alice.append('main', [userTurn, null]))).detail).toContain('events[1]');
  expect((await refusal(alice.append('main', [userTurn], { expected_seq: 0 }))).code).toBe('SEQ_CONFLICT');
  expect((await refusal(alice.append('main', [compaction], { lease, expected_seq: 0 }))).code).toBe('SEQ_CONFLICT');
  await ok(alice.read('main'));
  expect(await ok(alice.put('/v1/sessions/main', { labels: { title: 'New' } }))).toEqual({
    ...before,
    labels: { title: 'New' },
  });
});

it.concurrent("is renewed by a renewal and by the holder's own appends, whatever they hold", async () => {
  const { alice, lease, grant, renew } = await leased();
  await eventually(() => Date.now() > Date.parse(grant.expires_at) - 3_600_000);
  await ok(alice.append('main', [compaction, userTurn], { lease }));
  const view = await ok(alice.view('main'));
  expect(Date.parse(view.lease.expires_at)).toBe(Date.parse(view.last_event_at) + 3_600_000);

  await eventually(() => Date.now() > Date.parse(view.last_event_at));
  const renewed = await ok(renew(lease));
  expect(renewed).toEqual({ ...grant, last_seq: 3, expires_at: expect.any(String) });
  expect(Date.parse(renewed.expires_at)).toBeGreaterThan(Date.parse(view.lease.expires_at));
});

it.concurrent('says why each run ended, newest first, and goes on refusing each lost lease', async () => {
  const { alice, lease, acquire, renew, release, leases } = await leased();
  const forced = await ok(acquire({ force: true, holder: 'second' }));
  expect([(await release(lease)).status, (await ok(alice.view('main'))).lease.holder]).toEqual([204, 'second']);
  expect([(await release(forced.lease)).status, (await release(forced.lease)).status]).toEqual([204, 204]);
  const brief = await ok(acquire({ ttl_seconds: 1 }));
  await eventually(async () => (await ok(alice.view('main'))).lease === null);
  const beforeReset = await ok(acquire());
  await ok(alice.reset('main'));
  const beforeErasure = await ok(acquire());

  const first = await ok(alice.get('/v1/sessions/main/leases', { limit: 2 }));
  expect([...first.leases, ...(await leases({ after: first.next_cursor }))]).toMatchObject([
    { epoch: 5, reason: null, ended_at: null },
    { epoch: 4, reason: 'reset' },
    { epoch: 3, reason: 'expired', ended_at: brief.expires_at },
    { epoch: 2, reason: 'released', holder: 'second' },
    { epoch: 1, reason: 'new_holder', holder: 'runner' },
  ]);

  await ok(alice.erase('main'));
  const takenOver = (reason: string) => ({ status: 409, code: 'SESSION_TAKEN_OVER', reason });
  for (const [token, expected] of [
    [lease, takenOver('new_holder')],
    [forced.lease, { status: 409, code: 'LEASE_EXPIRED' }],
    [brief.lease, { status: 409, code: 'LEASE_EXPIRED' }],
    [beforeReset.lease, takenOver('reset')],
    [beforeErasure.lease, takenOver('erased')],
  ]) {
    expect(await refusal(renew(token))).toMatchObject(expected);
    expect(await refusal(alice.append('main', ['late'], { lease: token }))).toMatchObject(expected);
  }
});

it.concurrent("denies another session's lease", async () => {
  const { alice, renew, release } = await leased();
  const { lease } = await ok(runner(alice, 'other').acquire());
  for (const attempt of [renew(lease), release(lease), alice.append('main', ['x'], { lease })]) {
    expect((await refusal(attempt)).code).toBe('PERMISSION_DENIED');
  }
});

it.concurrent('lasts 60 seconds unless asked, and from 1 to 3,600', async () => {
  const { grant, leases, acquire } = await leased({ ttl_seconds: null });
  expect(Date.parse(grant.expires_at) - Date.parse((await leases())[0].acquired_at)).toBe(60_000);
  for (const ttl_seconds of [0, 3601]) {
    expect((await refusal(acquire({ ttl_seconds, force: true }))).detail).toContain('ttl_seconds');
  }
});
