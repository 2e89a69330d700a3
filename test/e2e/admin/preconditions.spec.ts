import { eventually } from '../../support';
import { ok, refusal, sessionPath, Tenant } from '../../support/api';

const POLICY = '/v1/admin/policy';
const HOLD = '/v1/admin/sessions/main/hold';
const ALICE = { principal: 'alice' };
const AN_INSTANT = 0.000_000_02;

async function setUp() {
  const tenant = new Tenant();
  const [alice, admin] = [await tenant.user('alice'), await tenant.admin()];
  await ok(alice.append('main', ['one', 'two'], { durability: 'projected' }));
  const view = () => ok(admin.view('main', ALICE));
  const status = (name = 'alice') =>
    eventually(() => ok(admin.get(`/v1/admin/principals/${encodeURIComponent(name)}`)));
  const dryRun = async (policy) =>
    (await eventually(() => ok(admin.put(POLICY, policy, { dry_run: true, include: 'change' })))).change;
  return { tenant, alice, admin, view, status, dryRun };
}

const codeOf = async (pending) => (await refusal(pending)).code;

describe('a precondition on a session', () => {
  it.concurrent('lets one of two like resets through', async () => {
    const { admin, view } = await setUp();
    const body = { if_session_id: (await view()).session_id };
    const answers = await Promise.all([1, 2].map(() => admin.post(sessionPath('main', '/reset'), body, ALICE)));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 412]);
    expect((await view()).generation).toBe(2);
  });

  it.concurrent('stops an erasure and a redaction after an append, and a reset after a new run', async () => {
    const { alice, admin } = await setUp();
    await ok(alice.append('main', ['three']));
    const seen = { ...ALICE, if_last_seq: 2 };
    expect(await codeOf(admin.erase('main', seen))).toBe('STATE_CHANGED');
    expect(await codeOf(admin.erase('main', { ...seen, cascade: true }))).toBe('STATE_CHANGED');
    expect(await admin.nats('session.redact', { ...seen, ref: 'main', seqs: [1] })).toMatchObject({
      error: { code: 'STATE_CHANGED' },
    });
    await ok(alice.post(sessionPath('main', '/lease'), { holder: 'runner' }));
    expect(await codeOf(admin.post(sessionPath('main', '/reset'), { if_epoch: 0 }, ALICE))).toBe('STATE_CHANGED');
    expect(await alice.data('main')).toEqual(['one', 'two', 'three']);

    expect(await codeOf(admin.erase('main', { ...seen, force: true }))).toBe('INVALID_REQUEST');
    await ok(admin.erase('main', { ...ALICE, if_last_seq: 3, if_epoch: 1, if_hold: 'none' }));
  });

  it.concurrent('keeps a stop from a session that has taken the name, and has the same epoch', async () => {
    const { alice, admin, view } = await setUp();
    const acquire = () => ok(alice.post(sessionPath('main', '/lease'), { holder: 'runner' }));
    const stop = ({ session_id, lease }) =>
      admin.post(sessionPath('main', '/stop'), { epoch: lease.epoch, if_session_id: session_id }, ALICE);
    await acquire();
    const first = await view();
    await ok(alice.erase('main', { forget: true }));
    await eventually(async () => expect(await codeOf(alice.view('main'))).toBe('NOT_FOUND'));
    expect((await acquire()).epoch).toBe(first.lease.epoch);

    expect(await codeOf(stop(first))).toBe('STATE_CHANGED');
    expect((await view()).lease).not.toHaveProperty('stop_requested');
    expect(await ok(stop(await view()))).toEqual({ stopping: true });
  });

  it.concurrent('leaves the principal of a hold required', async () => {
    const { admin } = await setUp();
    for (const call of [admin.put(HOLD, { reason: 'A' }), admin.delete(HOLD)])
      expect(await refusal(call)).toMatchObject({ code: 'INVALID_REQUEST', detail: 'principal is required.' });
  });

  it.concurrent('keeps a hold from being replaced or lifted unseen', async () => {
    const { alice, admin, view } = await setUp();
    const first = await ok(admin.put(HOLD, { reason: 'A', if_hold: 'none' }, ALICE));
    expect(await codeOf(admin.put(HOLD, { reason: 'B', if_hold: 'none' }, ALICE))).toBe('STATE_CHANGED');
    const second = await ok(admin.put(HOLD, { reason: 'A; B', if_hold: first.hold_id }, ALICE));
    expect(await codeOf(admin.delete(HOLD, { ...ALICE, if_hold: first.hold_id }))).toBe('STATE_CHANGED');
    expect((await view()).hold_reason).toBe('A; B');
    expect(await ok(alice.view('main'))).not.toHaveProperty('hold_id');
    expect(await ok(admin.delete(HOLD, { ...ALICE, if_hold: second.hold_id }))).toMatchObject({ hold_id: null });
  });
});

describe('a principal', () => {
  it.concurrent('is erased only with the counts that were seen', async () => {
    const { alice, admin, status } = await setUp();
    const erase = (seen) =>
      eventually(async () => {
        const answer = await admin.nats('admin.principal.erase', { ...ALICE, ...seen });
        return answer.error?.code !== 'UNAVAILABLE' && answer;
      });
    await ok(alice.append('new', ['one']));
    expect(await erase({ if_sessions: 1, if_held: 0 })).toMatchObject({ error: { code: 'STATE_CHANGED' } });
    expect(await erase({ if_sessions: 2, if_held: 1 })).toMatchObject({ error: { code: 'STATE_CHANGED' } });
    expect((await status()).sessions).toBe(2);
    expect(await erase({ if_sessions: 2, if_held: 0 })).toMatchObject({ data: { erased: 2 } });
  });

  it.concurrent('that has no session is told of near names, in its own tenant only', async () => {
    const { status } = await setUp();
    for (const name of ['alice ', '"alice"', 'ALICE', '\u200balice'])
      expect((await status(name)).similar).toEqual(['alice']);
    expect(await status('alicia')).toEqual({ sessions: 0, held: 0, erasures_pending: 0 });
    const stranger = await new Tenant().admin();
    expect(await eventually(() => ok(stranger.get('/v1/admin/principals/ALICE')))).not.toHaveProperty('similar');
  });

  it.concurrent("is exported without the hold's reason, and with a count of what is hidden", async () => {
    const { alice, admin, status } = await setUp();
    await ok(alice.append('old', ['a', 'b', 'c']));
    await ok(admin.put(HOLD, { reason: 'Suspected fraud' }, ALICE));
    await ok(admin.put(POLICY, { retention: { message_ttl_days: AN_INSTANT } }));
    await eventually(async () => (await status()).hidden_events === 3);

    const { text } = await admin.export('alice');
    expect(text).not.toMatch(/fraud|hold_reason|hold_id/);
    const views = text
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter((record) => 'session_id' in record && 'hold' in record);
    expect(views.map(({ ref, hidden_events }) => [ref, hidden_events])).toEqual([
      ['main', undefined],
      ['old', 3],
    ]);
    const asked = await eventually(async () => {
      const answer = await admin.get('/v1/admin/principals/alice/export', { hold_reasons: true });
      return answer.status === 200 && answer;
    });
    expect(asked.text).toContain('Suspected fraud');
  });
});

describe('the policy', () => {
  it.concurrent('is changed only from the ETag in If-Match', async () => {
    const { admin } = await setUp();
    const put = (body, tag) => admin.request('PUT', POLICY, { body, headers: { 'if-match': tag } });
    const { etag } = (await admin.get(POLICY)).headers;
    const answers = await Promise.all([365, 30].map((days) => put({ retention: { message_ttl_days: days } }, etag)));
    expect(answers.map(({ body }) => body.code).sort()).toEqual(['POLICY_CHANGED', undefined]);

    const winner = answers.find(({ status }) => status === 200);
    const now = await admin.get(POLICY);
    expect([now.body, now.headers.etag]).toEqual([winner.body, winner.headers.etag]);
    expect(await admin.nats('admin.policy.get', { include: 'etag' })).toMatchObject({
      data: { etag: now.headers.etag },
    });
    expect(await admin.nats('admin.policy.put', { if_match: etag, search: false })).toMatchObject({
      error: { code: 'POLICY_CHANGED' },
    });
    await ok(put({ search: true }, `"other", W/${now.headers.etag}`));
    await ok(put({ search: null }, '*'));
  });

  it.concurrent("has a dry run of this change's effect alone", async () => {
    const { admin, dryRun } = await setUp();
    const retention = { message_ttl_days: AN_INSTANT };
    const nothing = { sessions: 0, events: 0, events_hidden: 0, events_destroyed: 0, events_restored: 0 };
    expect(await dryRun({ retention })).toMatchObject({
      ...nothing,
      sessions: 1,
      events: 2,
      events_hidden: 2,
      events_in_grace: 2,
    });

    await ok(admin.put(POLICY, { retention }));
    expect(await dryRun({ reset: { at_hour: 7 } })).toMatchObject({ ...nothing, events_in_grace: 2 });
    expect(await dryRun({ retention: null })).toMatchObject({ ...nothing, events_restored: 2, events_in_grace: 0 });
    expect(await dryRun({ retention: { ...retention, prune_grace_hours: 0 } })).toMatchObject({
      ...nothing,
      sessions: 1,
      events: 2,
      events_destroyed: 2,
      events_in_grace: 0,
    });
  });

  it.concurrent('has a dry run that counts forgotten sessions, suspended shares and full principals', async () => {
    const { alice, dryRun } = await setUp();
    await ok(alice.post(sessionPath('main', '/shares'), {}));
    await ok(alice.append('gone', ['one']));
    await ok(alice.erase('gone'));
    await eventually(async () => (await ok(alice.view('gone'))).erasure === 'done');

    expect(await dryRun({ retention: { ledger_ttl_days: AN_INSTANT } })).toMatchObject({
      sessions: 1,
      sessions_forgotten: 1,
    });
    expect(await dryRun({ max_share_days: 0 })).toMatchObject({ shares_suspended: 1, sessions_forgotten: 0 });
    expect(await dryRun({ max_sessions_per_principal: 2 })).toMatchObject({
      principals_at_limit: 1,
      shares_suspended: 0,
    });
    expect(await dryRun({ max_sessions_per_principal: 3 })).toMatchObject({ principals_at_limit: 0 });
  });

  it.concurrent('has a dry run that leaves out revoked shares', async () => {
    const { tenant, alice, admin, dryRun } = await setUp();
    const bob = await tenant.user('bob');
    await ok(bob.append('main', ['one']));
    const [{ id }] = await Promise.all(
      [alice, alice, bob].map((user) => ok(user.post(sessionPath('main', '/shares'), {}))),
    );
    const expectChange = (days: number, change) =>
      eventually(async () => expect(await dryRun({ max_share_days: days })).toMatchObject(change));
    await expectChange(0, { shares_suspended: 3, shares_restored: 0 });

    for (const body of [{ jti: id }, { principal: 'bob' }]) await ok(admin.post('/v1/admin/tokens/revoke', body));
    await expectChange(0, { shares_suspended: 1, shares_restored: 0 });
    await ok(admin.put(POLICY, { max_share_days: 0 }));
    await expectChange(30, { shares_suspended: 0, shares_restored: 1 });
  });
});

it.concurrent('revokes a token that is given whole, and keeps only its id', async () => {
  const { tenant, alice, admin } = await setUp();
  const revoke = (body) => admin.post('/v1/admin/tokens/revoke', body);
  const holder = await ok(alice.get('/v1/token'));
  expect(holder).toEqual({
    tenant: tenant.name,
    principal: 'alice',
    scopes: ['read', 'write'],
    jti: expect.any(String),
  });

  const foreign = await new Tenant().user();
  for (const body of [{ jti: alice.token }, { jwt: foreign.token }, { jwt: alice.token.slice(0, -4) }])
    expect(await codeOf(revoke(body))).toBe('INVALID_REQUEST');
  expect(await ok(revoke({ jwt: alice.token }))).toEqual({ jti: holder.jti, principal: 'alice' });
  await eventually(async () => (await alice.view('main')).status === 401);

  await ok((await tenant.admin('other')).get(POLICY));
  const trail = await eventually(async () => {
    const answer = await admin.get('/v1/admin/audit', { actor: 'root' });
    return answer.text.includes(holder.jti) && answer;
  });
  expect(trail.text).not.toContain(alice.token.split('.')[1]);
  expect(new Set(trail.body.entries.map(({ actor }) => actor))).toEqual(new Set(['root']));
});
