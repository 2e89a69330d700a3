import { DAY_MS, HOUR_MS } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, sessionPath, Tenant, type User } from '../../support/api';
import { claims, keeping, lost, placeHold, retained } from '../retention/shorthand';
import { numbers, startRun, useTwoCopies } from './copies';

const { timed, tenant } = useTwoCopies(['session-lifecycle']);
const fork = (user: User, body = {}, ref = 'main') => user.post(sessionPath(ref, '/fork'), { to: 'copy', ...body });
const codeOf = async (request) => (await refusal(request)).code;

it('copies one generation through an event inside a batch, with its bytes, fields and times', async () => {
  const { alice } = await tenant();
  await ok(alice.append('main', ['archived']));
  await ok(alice.reset('main'));
  const first = '{"type":"message","role":"user","id":"m1","time":"2020-01-01T00:00:00+02:00","data":{"n": 1.10}}';
  await ok(alice.post(sessionPath('main', '/events'), `{"events":[${first}]}`));
  timed.advance(HOUR_MS);
  await ok(alice.append('main', [{ type: 'tick', system: true, data: 1 }, 'kept', 'left out']));
  await ok(alice.reset('main'));
  await ok(alice.append('main', ['next generation']));
  timed.advance(HOUR_MS);

  const view = await ok(fork(alice, { through_seq: 4 }));
  expect(view).toMatchObject({ ref: 'copy', generation: 1, last_seq: 3, forked_from: { ref: 'main', through_seq: 4 } });
  const own = ({ seq, cursor, generation, ...fields }) => fields;
  const [original, copy] = await Promise.all([ok(alice.read('main', { generation: 2 })), alice.read('copy')]);
  expect(copy.body.events.map(own)).toEqual(original.events.slice(0, 3).map(own));
  expect([copy.text.includes('{"n": 1.10}'), await claims(alice, 'copy')]).toEqual([true, retained(1, 2, 3)]);

  const list = { forked_from: 'main', include: 'last_message' };
  await eventually(async () =>
    expect((await ok(alice.list(list))).sessions).toMatchObject([{ ref: 'copy', last_message: { text: 'kept' } }]),
  );
});

it('copies title, labels and reset overrides unless they are given, and no lease, share or hold', async () => {
  const { alice, admin } = await tenant();
  const settings = { title: 'Oslo', labels: { app: 'chat' }, reset: { mode: 'idle', idle_seconds: 7200 } };
  await ok(alice.append('main', ['one'], { create: settings }));
  timed.advance(1.5 * HOUR_MS);
  await startRun(alice);
  await Promise.all([ok(alice.post(sessionPath('main', '/shares'), {})), ok(placeHold(admin))]);

  expect(await ok(fork(alice))).toMatchObject({ ...settings, lease: null, hold: false });
  expect(await ok(alice.get(sessionPath('copy', '/shares')))).toEqual({ shares: [] });
  const given = await ok(fork(alice, { to: 'other', create: { title: null, labels: {}, parent: 'main' } }));
  expect([given.title, given.labels, given.reset, given.parent]).toEqual([null, {}, settings.reset, 'main']);

  timed.advance(HOUR_MS);
  expect((await ok(alice.view('copy'))).generation).toBe(1);
});

it("copies overrides that the tenant's policy has since come to cut short, and no binding", async () => {
  const { alice, admin, name } = await tenant();
  const reset = { max_age_seconds: 7200 };
  await ok(alice.append('main', ['one'], { create: { reset } }));
  const binder = await new Tenant(timed.stack, name).user('alice', 'bindings', 30 * 86_400);
  const bound = async (ref) => (await binder.nats('binding.resolve', { ref, provider: 'cli', current: {} })).data;
  await binder.nats('binding.put', { ref: 'main', provider: 'cli', binding: { provider_session_id: 'p1' } });
  await ok(admin.put('/v1/admin/policy', { reset: { max_age_seconds: 3600 } }));
  timed.advance(60_000);

  expect(await codeOf(fork(alice, { create: { reset } }))).toBe('INVALID_REQUEST');
  expect((await ok(fork(alice))).reset).toEqual(reset);
  expect(JSON.stringify(await bound('main'))).toContain('p1');
  expect(JSON.stringify(await bound('copy'))).not.toContain('p1');
});

it('answers the same request again, from either copy at once, and refuses any other', async () => {
  const { alice, elsewhere } = await tenant();
  for (const number of numbers(0, 30)) await ok(alice.append('main', [`${number}`]));
  await ok(alice.append('taken', ['one']));
  const views = await Promise.all([alice, elsewhere, alice, elsewhere].map((user) => ok(fork(user))));
  expect(new Set(views.map(({ session_id, last_seq }) => `${session_id} ${last_seq}`)).size).toBe(1);
  expect(await alice.data('copy')).toEqual(numbers(0, 30).map(String));

  await ok(alice.append('main', ['later']));
  expect((await alice.nats('session.fork', { ref: 'main', to: 'copy' })).data).toEqual(views[0]);
  for (const other of [{ through_seq: 3 }, { create: { title: 'x' } }, { to: 'taken' }, { to: 'main' }])
    expect(await refusal(fork(alice, other))).toMatchObject({ status: 409, code: 'ALREADY_EXISTS' });
  expect(await codeOf(fork(alice, {}, 'taken'))).toBe('ALREADY_EXISTS');
});

it('is independent of its source: cursors, appends and erasures', async () => {
  const { alice } = await tenant();
  const { cursor } = await ok(alice.append('main', ['one'], { key: 'k' }));
  await Promise.all([ok(fork(alice)), ok(fork(alice, { to: 'second' }))]);
  expect((await alice.read('copy', { after: cursor })).status).toBeGreaterThanOrEqual(400);
  expect(await ok(alice.append('copy', ['two'], { key: 'k' }))).toMatchObject({ first_seq: 2, replayed: false });

  await ok(alice.erase('second', { forget: true }));
  expect(await alice.data('main')).toEqual(['one']);
  await ok(alice.erase('main', { cascade: true }));
  await eventually(async () => (await ok(alice.view('main'))).erasure === 'done');
  expect(await alice.data('copy')).toEqual(['one', 'two']);
});

it('does not lengthen retention, and says so if the start is gone', async () => {
  const { alice, setPolicy } = await tenant();
  await setPolicy(keeping(10));
  await ok(alice.append('main', ['old']));
  timed.advance(6 * DAY_MS);
  await ok(alice.append('main', ['new']));
  await ok(fork(alice));
  timed.advance(6 * DAY_MS);
  expect(await claims(alice, 'copy')).toEqual(lost(1, [2]));

  const gone = { code: 'DATA_LOSS', missing: { from_seq: 1, to_seq: 1 } };
  expect(await refusal(fork(alice, { to: 'rest' }))).toMatchObject(gone);
  expect(await refusal(fork(alice, { to: 'rest', through_seq: 1, create: { start_known: false } }))).toMatchObject(
    gone,
  );
  await ok(fork(alice, { to: 'rest', create: { start_known: false } }));
  expect(await ok(alice.read('rest'))).toMatchObject({ availability: 'partial', events: [{ seq: 1, data: 'new' }] });
});

it('is listed as new, and as aged out when its events are', async () => {
  const { alice, setPolicy } = await tenant();
  await setPolicy(keeping(10));
  for (const ref of ['main', 'later']) {
    await ok(alice.append(ref, ['old']));
    timed.advance(3 * DAY_MS);
  }
  await ok(fork(alice));
  const listed = async (query = {}) => (await ok(alice.list(query))).sessions.map(({ ref }) => ref);
  expect(await listed()).toEqual(['copy', 'later', 'main']);
  timed.advance(4.5 * DAY_MS);
  expect(await listed({ availability: 'aged_out' })).toEqual(['copy', 'main']);
});

it("takes read and write, counts as a session, and never reaches another principal's", async () => {
  const { alice, name, setPolicy } = await tenant();
  await ok(alice.append('main', ['one']));
  await ok(alice.put(sessionPath('empty'), {}));
  const user = (principal, scope) => new Tenant(timed.stack, name).user(principal, scope, 1e9);
  for (const scope of ['read', 'write'])
    expect(await codeOf(fork(await user('alice', scope)))).toBe('PERMISSION_DENIED');
  expect(await codeOf(fork(await user('bob', 'read write')))).toBe('NOT_FOUND');
  for (const bad of [fork(alice, { through_seq: 2 }), fork(alice, { to: '..' }), fork(alice, {}, 'empty')])
    expect(await codeOf(bad)).toBe('INVALID_REQUEST');
  await setPolicy({ max_sessions_per_principal: 2 });
  await eventually(async () => expect(await codeOf(fork(alice, { to: `${Math.random()}` }))).toBe('QUOTA_EXCEEDED'));
});
