import { limits } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, sessionPath, Tenant, type User } from '../../support/api';
import { FeedReader, outline, redact } from '../../support/feed';
import { startRun } from '../chats/copies';
import { range } from '../retention/shorthand';

let tenant: Tenant, alice: User, worker: User, feed: FeedReader;

beforeEach(async () => {
  tenant = new Tenant();
  [alice, worker] = [await tenant.user('alice'), await tenant.user('worker', 'feed')];
  feed = new FeedReader(worker);
});

it("gives each kind of change, in its session's order", async () => {
  await ok(alice.append('main', ['Hi'], { create: { title: 'Trip', labels: { app: 'chat' } } }));
  const run = await startRun(alice, { holder: 'runner' });
  await ok(run.append('one', 'two'));
  await ok(run.release());
  await ok((await startRun(alice, { holder: 'idler' })).release());
  await ok(alice.reset('main'));
  const { events } = await ok(alice.read('main', { generation: 'all' }));
  const changes = await feed.drain();
  await redact(alice, 'main', [2]);
  changes.push(...(await feed.drain()));
  await ok(alice.erase('main'));
  changes.push(...(await feed.drain()));

  const common = { id: expect.any(String), at: expect.any(String), session: changes[0].session };
  expect(changes).toEqual(
    [
      { kind: 'updated', title: 'Trip', labels: { app: 'chat' } },
      ...events.map((event) => ({ kind: 'event', event, at: event.at })),
      { kind: 'run_ended', run: { epoch: 1, holder: 'runner', reason: 'released', first_seq: 2, last_seq: 3 } },
      { kind: 'run_ended', run: { epoch: 2, holder: 'idler', reason: 'released', first_seq: null, last_seq: null } },
      { kind: 'reset', generation: 2, reason: 'manual' },
      { kind: 'redacted', seqs: [2] },
      { kind: 'reset', generation: 3, reason: 'erased' },
      { kind: 'removed', through_seq: 3, reason: 'erased' },
    ].map((members) => ({ ...common, principal: 'alice', ref: 'main', ...members })),
  );
  expect(new Set(changes.map(({ id }) => id)).size).toBe(changes.length);

  await ok(alice.erase('main', { forget: true }));
  await eventually(() => ok(alice.append('main', ['again'])));
  const [forgotten, again] = await feed.drain();
  expect(forgotten).toEqual({ ...common, kind: 'forgotten' });
  expect(again).toMatchObject({ ref: 'main', event: { seq: 1, data: 'again' } });
  expect(again.session).not.toBe(common.session);
});

it("does not count the user's turn that ends a run as that run's", async () => {
  const run = await startRun(alice);
  await ok(run.append('answer'));
  // Appends that arrive together are joined in one commit.
  const racing = range(1, 10).map(() => run.append('answer'));
  const last_seq = (await ok(alice.append('main', [{ type: 'message', role: 'user', data: 'Wait' }]))).first_seq - 1;
  await Promise.all(racing);
  const changes = await feed.drain();
  expect(outline(changes)).toEqual([...Array(last_seq).fill('answer'), 'run_ended', 'Wait']);
  expect(changes[last_seq].run).toMatchObject({ reason: 'user_turn', first_seq: 1, last_seq });
});

it('gives a late reader the removals, and nothing that they removed', async () => {
  for (const ref of ['redacted', 'erased', 'forgotten'])
    await ok(
      alice.append(ref, ['secret', `kept in ${ref}`], { create: { title: ref === 'redacted' ? null : 'secret' } }),
    );
  await redact(alice, 'redacted', [1]);
  await ok(alice.erase('erased'));
  await ok(alice.erase('forgotten', { forget: true }));

  const changes = await feed.drain();
  expect(outline(changes)).toEqual([null, 'kept in redacted', 'redacted', 'reset', 'removed', 'forgotten']);
  expect(changes[0].event).toMatchObject({ seq: 1, redacted: true });
  expect(JSON.stringify(changes)).not.toContain('secret');
});

it.each([1, 2, 500])("gives each event once at a limit of %i, and a fork's too", async (limit) => {
  await ok(alice.append('main', ['a', 'b', 'c']));
  await ok(alice.append('main', ['d']));
  await ok(alice.post(sessionPath('main', '/fork'), { to: 'branch' }));
  await ok(alice.append('branch', ['e']));
  const changes = await new FeedReader(worker, { limit }).drain();
  expect(changes.map(({ ref, event }) => `${ref} ${event.seq} ${event.data}`)).toEqual([
    ...['main 1 a', 'main 2 b', 'main 3 c', 'main 4 d'],
    ...['branch 1 a', 'branch 2 b', 'branch 3 c', 'branch 4 d', 'branch 5 e'],
  ]);
});

it('ends a page at its bytes, and keeps those of each event', async () => {
  const large = 'x'.repeat(600_000);
  for (const seq of range(1, 3)) await ok(alice.append('large', [large + seq]));
  await ok(alice.post(sessionPath('exact', '/events'), '{"events":[{"type":"n","data":2512292042121000001}]}'));
  expect(await ok(feed.request())).toMatchObject({ changes: [{ event: { seq: 1 } }], has_more: true });
  expect((await feed.drain()).map(({ ref, event }) => ref + event.seq)).toEqual([
    'large1',
    'large2',
    'large3',
    'exact1',
  ]);
  expect((await worker.get('/v1/feed', { type: 'n' })).text).toContain('"data":2512292042121000001}');
});

it('narrows by kind, and events by type', async () => {
  await ok(alice.append('main', [{ type: 'tick', data: 1 }, 'a', { type: 'usage', data: 2 }]));
  await ok(alice.reset('main'));
  const read = async (query: Record<string, unknown>) => outline(await new FeedReader(worker, query).drain());
  expect(await read({ kind: 'reset' })).toEqual(['reset']);
  expect(await read({ type: ['tick', 'usage'], limit: 1 })).toEqual([1, 2, 'reset']);
  expect(await read({ kind: ['event', 'removed'], type: 'message' })).toEqual(['a']);
});

it('starts at now, and waits for the next change', async () => {
  await ok(alice.append('main', ['before']));
  const { changes, next_cursor } = await ok(worker.get('/v1/feed', { after: 'now', wait_seconds: 0.05 }));
  expect(changes).toEqual([]);
  const waiting = [
    ok(worker.get('/v1/feed', { after: next_cursor, wait_seconds: 30 })),
    worker.nats('feed.read', { after: next_cursor, wait_seconds: 30 }).then(({ data }) => data),
  ];
  await ok(alice.append('main', ['after']));
  for (const page of await Promise.all(waiting)) expect(outline(page.changes)).toEqual(['after']);
});

it('lets a tenant have only so many readers waiting, and gives nothing to one that is revoked meanwhile', async () => {
  const waiting = range(0, limits.feedWaiters).map(() => feed.request({ wait_seconds: 30 }));
  expect((await refusal(Promise.race(waiting))).code).toBe('RATE_LIMITED');
  await ok((await tenant.admin()).post('/v1/admin/tokens/revoke', { principal: 'worker' }));
  await ok(alice.append('main', ['a']));
  const statuses = (await Promise.all(waiting)).map(({ status }) => status);
  expect(statuses.sort()).toEqual([...Array(limits.feedWaiters).fill(401), 429]);
});

it("has all of its tenant's principals, and no other tenant's", async () => {
  const other = new Tenant();
  await ok((await other.user('alice')).append('main', ['foreign']));
  await ok(alice.append('main', ['a']));
  await ok((await tenant.user('bob')).append('main', ['b']));
  expect(outline(await feed.drain())).toEqual(['a', 'b']);

  const stranger = await other.user('worker', 'feed');
  expect((await refusal(stranger.get('/v1/feed', { after: feed.cursor }))).code).toBe('PERMISSION_DENIED');
});

it('refuses bad input, and names the field', async () => {
  const { cursor } = await ok(alice.append('main', ['a']));
  await feed.drain();
  const mangled = `${feed.cursor?.slice(0, -8)}A${feed.cursor?.slice(-8)}`;
  const queries = [{ after: cursor }, { after: mangled }, { kind: 'events' }, { wait_seconds: 31 }, { limit: 501 }];
  for (const query of queries) {
    const detail = expect.stringContaining(Object.keys(query)[0]);
    expect(await refusal(worker.get('/v1/feed', query))).toMatchObject({ code: 'INVALID_REQUEST', detail });
  }
});

it('audits a reader once, and not each page', async () => {
  await ok(alice.append('main', ['a', 'b', 'c']));
  await new FeedReader(worker, { limit: 1 }).drain();
  const admin = await tenant.admin();
  const { entries } = await eventually(() => ok(admin.get('/v1/admin/audit', { action: 'feed.read' })));
  expect(entries).toMatchObject([{ actor: 'worker', outcome: 'ok' }]);
});
