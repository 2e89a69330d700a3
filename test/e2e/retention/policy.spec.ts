import { DAY_MS as DAY } from '#domain';
import { eventually, sharedStack, startStack } from '../../support';
import { ok, refusal, Tenant } from '../../support/api';
import { storedCommits } from '../../support/stored';
import { claims, keeping, lost, retained, unknown } from './shorthand';

const POLICY = '/v1/admin/policy';

async function setUp(policy = {}) {
  const tenant = new Tenant();
  const [alice, admin] = [await tenant.user('alice', 'read write bindings'), await tenant.admin()];
  await ok(admin.put(POLICY, policy));
  return { tenant, alice, admin };
}

it.concurrent('replaces the members that a PUT names, and drops those set to null', async () => {
  const { alice, admin } = await setUp({
    retention: { message_ttl_days: 30, unit: 'generation' },
    reset: { at_hour: 6 },
  });
  await ok(admin.put(POLICY, { retention: { message_ttl_days: 0.5 }, max_sessions_per_principal: 9 }));
  await ok(admin.put(POLICY, { max_sessions_per_principal: null }));

  expect(await ok(admin.get(POLICY))).toEqual({ retention: { message_ttl_days: 0.5 }, reset: { at_hour: 6 } });
  expect(await ok(alice.get('/v1/policy'))).toEqual({
    retention: {
      message_ttl_days: 0.5,
      unit: 'event',
      prune_grace_hours: 24,
      ledger_ttl_days: 400,
      policy: 'window',
      source: 'tenant_override',
    },
    reset: {
      mode: 'daily',
      at_hour: 6,
      time_zone: 'UTC',
      idle_seconds: null,
      max_age_seconds: null,
      exempt_bound: false,
    },
    max_sessions_per_principal: 100_000,
    max_share_days: 365,
    search: true,
  });
  const { retained_since } = (await ok(alice.read('main'))).retention;
  expect(Math.round((Date.now() - Date.parse(retained_since)) / (DAY / 24))).toBe(12);
  expect(await ok((await setUp()).admin.get(POLICY))).toEqual({});
});

it.concurrent.each([
  ['retention', 'message_ttl_days', 0],
  ['retention', 'message_ttl_days', -1],
  ['retention', 'message_ttl_days', '30'],
  ['retention', 'message_ttl_days', 1e300],
  ['retention', 'message_ttl_day', 30],
  ['retention', 'unit', 'week'],
  ['retention', 'prune_grace_hours', -1],
  ['retention', 'ledger_ttl_days', 0],
  ['reset', 'at_hour', 24],
  ['reset', 'time_zone', 'Mars/Olympus'],
  ['reset', 'mode', 'idle'],
  ['reset', 'idle_seconds', 0],
  ['reset', 'exempt_bound', true],
])('refuses %s.%s of %j by name, and changes nothing', async (member, field, value) => {
  const { admin } = await setUp();
  const problem = await refusal(admin.put(POLICY, { [member]: { [field]: value }, max_sessions_per_principal: 9 }));
  expect(problem).toMatchObject({ code: 'INVALID_REQUEST', detail: expect.stringContaining(`${member}.${field}`) });
  expect(await ok(admin.get(POLICY))).toEqual({});
});

it.concurrent('ages a session out and forgets it on the real clock, which frees its place in the quota', async () => {
  const { alice, admin } = await setUp({ ...keeping(200 / DAY), max_sessions_per_principal: 1 });
  const { cursor } = await ok(alice.append('main', ['one']));
  await eventually(async () => expect(await claims(alice)).toEqual(lost(1)));
  expect((await refusal(alice.append('next', ['one']))).code).toBe('QUOTA_EXCEEDED');

  await ok(admin.put(POLICY, keeping(200 / DAY, { ledger_ttl_days: 200 / DAY })));
  await eventually(async () => expect(await claims(alice)).toEqual(unknown));
  expect(await refusal(alice.read('main', { after: cursor }))).toMatchObject({
    code: 'DATA_LOSS',
    missing: null,
    resume_cursor: null,
  });
  await eventually(() => ok(alice.append('next', ['one'])));
});

it.concurrent('checks the quota on every route that creates a session, for each principal', async () => {
  const { tenant, alice } = await setUp({ max_sessions_per_principal: 2 });
  await ok(alice.append('a', ['one']));
  await ok(alice.put('/v1/sessions/b', {}));
  await ok(alice.erase('b'));

  for (const create of [
    alice.append('c', ['x']),
    alice.put('/v1/sessions/c', {}),
    alice.post('/v1/sessions/c/lease', { holder: 'h' }),
  ]) {
    expect(await refusal(create)).toMatchObject({ status: 429, code: 'QUOTA_EXCEEDED' });
  }
  await ok(alice.append('a', ['two']));
  await ok((await tenant.user('bob')).append('c', ['one']));

  await ok(alice.erase('b', { forget: true }));
  expect(await ok(alice.append('b', ['at once']))).toMatchObject({ first_seq: 1 });
});

it.concurrent('makes no ledger entry for a read or a refused write', async () => {
  const { tenant, alice, admin } = await setUp();
  const path = '/v1/sessions/ghost';
  expect(await claims(alice, 'ghost')).toEqual(unknown);
  await ok(alice.messages('ghost'));
  await (await alice.tail('ghost')).until('caught_up');
  await Promise.all(
    [
      alice.view('ghost'),
      alice.get(`${path}/generations`),
      alice.get(`${path}/leases`),
      alice.reset('ghost'),
      alice.erase('ghost'),
      alice.append('ghost', ['x'], { expected_seq: 1 }),
      alice.append('ghost', ['x'], { lease: '1.x' }),
      alice.append('ghost', [null]),
      alice.put(path, { reset: { mode: 'idle' } }),
      alice.post(`${path}/lease/renew`, { lease: '1.x' }),
      alice.post(`${path}/read-tokens`, {}),
      admin.put('/v1/admin/sessions/ghost/hold', { reason: 'x' }, { principal: 'alice' }),
    ].map(refusal),
  );
  const bound = await alice.nats('binding.put', {
    ref: 'ghost',
    provider: 'cli',
    binding: { provider_session_id: 'p' },
  });
  expect(bound.error.code).toBe('NOT_FOUND');
  expect(await storedCommits(sharedStack(), tenant.name, 'ghost')).toEqual({ log: 0, postgres: 0 });
});

it.concurrent('says start_unknown for a session created with start_known: false, until a stronger reason', async () => {
  const { alice } = await setUp(keeping(null));
  await ok(alice.append('late', ['one'], { create: { start_known: false } }));
  await ok(alice.append('main', ['one']));
  await ok(alice.append('main', ['two'], { create: { start_known: false } }));

  expect(await claims(alice)).toEqual(retained(1, 2));
  expect(await claims(alice, 'late')).toEqual({
    availability: 'partial',
    reason: 'start_unknown',
    missing: null,
    seqs: [1],
  });
  expect((await ok(alice.read('late'))).session_started_at).toBeNull();
  expect(await ok(alice.view('late'))).toMatchObject({ availability: 'partial', started_at: null });
  await ok(alice.erase('late'));
  expect(await claims(alice, 'late')).toEqual(lost(1, [], 'erased'));
});

it('sweeps when an admin asks, however long the pause between sweeps', async () => {
  const stack = await startStack({ env: { SESSIONLOG_SWEEP_SECONDS: '100000' } });
  try {
    const tenant = new Tenant(stack);
    const [alice, admin] = [await tenant.user('alice'), await tenant.admin()];
    const lastSweep = async () => (await ok(admin.get('/v1/admin/stats'))).last_sweep;
    await eventually(lastSweep);
    await ok(alice.append('main', ['one', 'two'], { durability: 'projected' }));
    await ok(admin.put(POLICY, { retention: { message_ttl_days: 1e-9, prune_grace_hours: 0 } }));

    expect((await admin.post('/v1/admin/sweep')).status).toBe(202);
    await eventually(async () => expect(await lastSweep()).toMatchObject({ sessions_pruned: 1, events_pruned: 2 }));
  } finally {
    await stack.stop();
  }
});
