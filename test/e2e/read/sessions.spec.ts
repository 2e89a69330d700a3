import { eventually } from '../../support';
import { ok, refusal, sessionPath, Tenant, type User } from '../../support/api';

let tenant: Tenant;
let alice: User;
beforeEach(async () => (alice = await (tenant = new Tenant()).user()));

const freshList = (query?: Record<string, unknown>, user = alice) =>
  eventually(async () => {
    const page = await ok(user.list(query));
    return !page.stale && page;
  });
const refs = async (query?: Record<string, unknown>) => (await freshList(query)).sessions.map(({ ref }) => ref);

/** Returns in a later millisecond, so that the order of activity is plain. */
async function touch(ref: string, create?: object) {
  await ok(alice.append(ref, ['a'], { create }));
  const nowMs = Date.now();
  await eventually(() => Date.now() > nowMs, { everyMs: 1 });
}

describe('names', () => {
  const NAMES = [
    ...['*', '>', 'a.b', 'a/b', 'a%2Fb', 'a%252Fb', '%', 'a b', 'a+b', 'a?b#c;d', 'agent:main/x.y *>', 'auth0|42'],
    ...["'; --", 'a\\b', '...', '../x', ' ', 'events', '__proto__', '7', 'a', 'A', '\u00e9', 'e\u0301'],
    '😀'.repeat(255),
  ];

  it('as refs are compared exactly', async () => {
    await Promise.all(NAMES.map((name) => ok(alice.append(name, [name]))));
    for (const ref of NAMES) expect(await ok(alice.read(ref))).toMatchObject({ ref, events: [{ data: ref }] });
    expect((await refs()).toSorted()).toEqual(NAMES.toSorted());
  });

  it('as principals and tenants are compared exactly', async () => {
    const principals = NAMES.map((name) => tenant.user(name));
    const tenants = NAMES.map((name) => new Tenant(tenant.stack, name).user(tenant.name));
    const users = await Promise.all([...principals, ...tenants]);
    await Promise.all(users.map((user, n) => ok(user.append('main', [`${n}`]))));

    expect(await Promise.all(users.map((user) => user.data('main')))).toEqual(users.map((_, n) => [`${n}`]));
    const delegate = await tenant.user('service', 'read delegate');
    for (const [n, principal] of NAMES.entries()) expect(await delegate.data('main', { principal })).toEqual([`${n}`]);
  });

  it.each(['.', '..', 'a\u0000', 'a\nb', '\u007f', '\u0085', 'x'.repeat(256), '😀'.repeat(256)])(
    'that are invalid are refused at every entry point (%#)',
    async (ref) => {
      const problems = [
        await refusal(alice.append(ref, ['a'])),
        await refusal(alice.read(ref)),
        await refusal(alice.put(sessionPath(ref))),
        await alice.tailRefusal(ref),
        (await alice.nats('events.append', { ref, events: [{ type: 'note', data: 1 }] })).error,
      ];
      expect(problems[0]).toMatchObject({ code: 'INVALID_REQUEST', detail: expect.stringMatching(/^ref must be/) });
      expect(problems).toEqual(Array(5).fill(problems[0]));
    },
  );

  it.each(['%FF', '%', '%ED%A0%BD'])('that are spelt %j in a path are refused', async (segment) => {
    expect((await refusal(alice.get(`/v1/sessions/${segment}/events`))).code).toBe('INVALID_REQUEST');
  });
});

describe('the view', () => {
  it('has exactly the fields of the contract, and is the same in the list', async () => {
    const create = { labels: { app: 'chat' }, reset: { mode: 'none' } };
    const { session_id } = await ok(alice.append('main', ['a', 'b'], { create }));
    const page = await ok(alice.read('main'));
    const view = await ok(alice.view('main'));

    expect(view).toEqual({
      ref: 'main',
      principal: 'alice',
      session_id,
      generation: 1,
      last_seq: 2,
      title: null,
      parent: null,
      forked_from: null,
      ...create,
      started_at: page.session_started_at,
      last_event_at: page.events[1].at,
      expires_at: null,
      lease: null,
      hold: false,
      erasure: null,
      redaction: null,
      redactions: 0,
      availability: 'retained',
      retention: page.retention,
    });
    expect(await freshList()).toEqual({ sessions: [view], next_cursor: null, has_more: false, stale: false });
  });
});

describe('the list', () => {
  it('has the newest activity first, in pages', async () => {
    for (const ref of ['a', 'b', 'c', 'd', 'b']) await touch(ref);
    const first = await freshList({ limit: 2 });
    const second = await freshList({ limit: 2, after: first.next_cursor });
    expect(first).toMatchObject({ sessions: [{ ref: 'b' }, { ref: 'd' }], has_more: true });
    expect(second).toMatchObject({ sessions: [{ ref: 'c' }, { ref: 'a' }], has_more: false });
  });

  it('neither skips nor repeats sessions that were active in the same instant', async () => {
    const all = Array.from({ length: 40 }, (_, n) => `session-${n}`);
    await Promise.all(all.map((ref) => ok(alice.append(ref, ['a']))));
    const listed = [];
    for (let page = { has_more: true, next_cursor: '', sessions: [] }; page.has_more;) {
      page = await freshList({ limit: 3, after: page.next_cursor });
      listed.push(...page.sessions.map(({ ref }) => ref));
    }
    expect(listed.toSorted()).toEqual(all.toSorted());
  });

  it('takes a prefix literally', async () => {
    for (const ref of ['a_1', 'ab1', 'a%1', 'a\\1', 'A_1', '12']) await touch(ref);
    for (const prefix of ['a_', 'a%', 'a\\']) expect(await refs({ prefix })).toEqual([`${prefix}1`]);
    expect(await refs({ prefix: 1 })).toEqual(['12']);
  });

  it('filters by every label given, and by availability', async () => {
    await touch('both', { labels: { app: 'chat', url: 'http://a/{b,"c"}' } });
    await touch('one', { labels: { app: 'chat' }, start_known: false });
    expect(await refs({ label: 'app:chat' })).toEqual(['one', 'both']);
    expect(await refs({ label: ['app:chat', 'url:http://a/{b,"c"}'] })).toEqual(['both']);
    expect(await refs({ label: 'app:cha' })).toEqual([]);
    expect(await refs({ availability: 'partial' })).toEqual(['one']);
    expect(await refs({ availability: 'retained' })).toEqual(['both']);
  });

  it('leaves out an erased session until it is written again', async () => {
    await touch('main');
    await ok(alice.erase('main'));
    expect(await refs()).toEqual([]);
    await touch('main');
    expect(await refs()).toEqual(['main']);
  });

  it("shows nobody else's sessions, even with their list's cursor", async () => {
    for (const ref of ['a', 'b']) await touch(ref);
    const { next_cursor: after } = await freshList({ limit: 1 });
    for (const other of [await tenant.user('bob'), await new Tenant().user('alice')]) {
      expect((await freshList({}, other)).sessions).toEqual([]);
      expect((await freshList({ after }, other)).sessions).toEqual([]);
    }
  });

  it.each([{ after: 'nonsense' }, { label: 'app' }, { availability: 'gone' }, { prefix: '\u0000' }, { hold: true }])(
    'refuses %j',
    async (query) => {
      const { code, detail } = await refusal(alice.list(query));
      expect([code, detail.split(' ')[0]]).toEqual(['INVALID_REQUEST', ...Object.keys(query)]);
    },
  );
});

it('refuses an erasure whose options are in a body, where they would go unnoticed', async () => {
  await touch('main');
  for (const body of [{ principal: 'bob' }, { forget: true }]) {
    expect((await refusal(alice.request('DELETE', sessionPath('main'), { body }))).code).toBe('INVALID_REQUEST');
  }
  expect(await alice.data('main')).toEqual(['a']);
  expect((await alice.request('DELETE', sessionPath('main'), { body: {} })).status).toBe(202);
});
