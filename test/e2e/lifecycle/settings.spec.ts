import { ok, refusal } from '../../support/api';
import { quietTenant, reasonsOf, runner } from './runner';

const MAIN = '/v1/sessions/main';
const labels = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`key${i}`, 'value']));

it.concurrent('creates a session with PUT, and answers with exactly the view', async () => {
  const { alice } = await quietTenant();
  const view = await ok(alice.put(MAIN, { labels: labels(16), reset: { mode: 'idle', idle_seconds: 60 } }));
  expect(view).toEqual({
    ref: 'main',
    principal: 'alice',
    title: null,
    parent: null,
    forked_from: null,
    session_id: expect.any(String),
    generation: 1,
    last_seq: 0,
    labels: labels(16),
    reset: { mode: 'idle', idle_seconds: 60 },
    started_at: expect.stringMatching(/Z$/),
    last_event_at: null,
    expires_at: null,
    lease: null,
    hold: false,
    erasure: null,
    redaction: null,
    redactions: 0,
    availability: 'retained',
    retention: { policy: 'never_prune', message_ttl_days: null, retained_since: null, source: 'deployment_default' },
  });
  expect(await ok(alice.view('main'))).toEqual(view);
});

it.concurrent('replaces settings with PUT, and takes create only from the request that creates', async () => {
  const { alice } = await quietTenant();
  await ok(alice.append('main', ['one'], { create: { labels: { a: '1' }, reset: { max_age_seconds: 3600 } } }));
  await ok(alice.append('main', ['two'], { create: { labels: { b: '2' } } }));
  const view = await ok(alice.view('main'));
  expect([view.labels, view.expires_at]).toEqual([{ a: '1' }, expect.any(String)]);
  const replaced = await ok(alice.put(MAIN, { labels: { c: '3' } }));
  expect([replaced.labels, replaced.reset, replaced.expires_at, replaced.last_seq]).toEqual([{ c: '3' }, {}, null, 2]);
});

it.concurrent.each([
  ['labels', { labels: labels(17) }],
  ['labels', { labels: { a: 1 } }],
  ['reset.time_zone', { reset: { time_zone: 'Mars/Olympus' } }],
  ['reset.at_hour', { reset: { at_hour: 4.5 } }],
  ['reset.idle_seconds', { reset: { mode: 'idle' } }],
  ['reset.exempt_bound', { reset: { exempt_bound: true, max_age_seconds: 60 } }],
  ['reset.max_age_seconds', { reset: { max_age_seconds: 3601 } }],
  ['reset.max_age_seconds', { reset: { max_age_seconds: null } }],
])('refuses bad %s on every route that takes settings (%#)', async (field, settings) => {
  const { alice, admin } = await quietTenant();
  await ok(admin.put('/v1/admin/policy', { reset: { max_age_seconds: 3600 } }));
  const attempts = [
    alice.put(MAIN, settings),
    alice.append('main', ['x'], { create: settings }),
    runner(alice).acquire({ create: settings }),
  ];
  for (const problem of await Promise.all(attempts.map(refusal))) {
    expect(problem).toMatchObject({ code: 'INVALID_REQUEST', detail: expect.stringContaining(field) });
  }
  expect((await alice.view('main')).status).toBe(404);
});

it.concurrent('archives a generation at each manual reset, and lists them in pages', async () => {
  const { alice } = await quietTenant();
  const first = await ok(alice.append('main', ['one', 'two'], { create: { labels: { app: 'chat' } } }));
  expect(await ok(alice.reset('main'))).toMatchObject({ generation: 2, last_seq: 2, labels: { app: 'chat' } });
  await ok(alice.request('POST', `${MAIN}/reset`));
  await ok(alice.append('main', ['three']));

  const page = await ok(alice.get(`${MAIN}/generations`, { limit: 2 }));
  const rest = await ok(alice.get(`${MAIN}/generations`, { after: page.next_cursor }));
  const generations = [...page.generations, ...rest.generations];
  expect([page.has_more, rest.has_more]).toEqual([true, false]);
  expect(generations).toMatchObject([
    { generation: 1, first_seq: 1, last_seq: 2, reason: 'manual', session_id: first.session_id },
    { generation: 2, first_seq: null, last_seq: null, reason: 'manual' },
    { generation: 3, first_seq: 3, last_seq: 3, reason: null, ended_at: null },
  ]);
  expect(new Set(generations.map(({ session_id }) => session_id)).size).toBe(3);
  expect(await Promise.all([1, 2, 'current'].map((generation) => alice.data('main', { generation })))).toEqual([
    ['one', 'two'],
    [],
    ['three'],
  ]);
  expect(await alice.data('main', { after: first.cursor })).toEqual(['three']);
  expect((await refusal(alice.read('main', { generation: 4 }))).code).toBe('NOT_FOUND');

  await ok(alice.erase('main'));
  expect(reasonsOf(await runner(alice).generations())).toEqual(['erased', null]);
  expect(await ok(alice.read('main', { generation: 1 }))).toMatchObject({
    availability: 'aged_out',
    reason: 'erased',
    events: [],
  });
});
