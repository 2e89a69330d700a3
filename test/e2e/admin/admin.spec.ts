import { eventually } from '../../support';
import { ok, refusal, sessionPath, Tenant, type User } from '../../support/api';

let tenant: Tenant;
let [alice, bob, admin, foreignAdmin]: User[] = [];

beforeEach(async () => {
  tenant = new Tenant();
  [alice, bob, admin] = await Promise.all([tenant.user('alice'), tenant.user('bob'), tenant.admin()]);
  foreignAdmin = await new Tenant().admin();
  await ok(alice.append('main', ['a', 'b', 'c'], { create: { labels: { app: 'chat' } } }));
  await ok(alice.append('notes', ['d']));
  await ok(bob.append('main', ['e'], { create: { start_known: false } }));
});

/** These answers come from the projection, which other tests may be keeping busy. */
const fresh = (user: User, path: string, query?: Record<string, unknown>) =>
  eventually(async () => {
    const body = await ok(user.get(`/v1/admin/${path}`, query));
    return !body.stale && body;
  });
const listed = async (query?: Record<string, unknown>, user = admin) =>
  (await fresh(user, 'sessions', query)).sessions.map(({ principal, ref }) => `${principal}/${ref}`).toSorted();
const hold = (ref: string, user = admin) =>
  user.put(`/v1/admin/sessions/${ref}/hold`, { reason: 'Litigation' }, { principal: 'alice' });

describe("the tenant's sessions", () => {
  it('are listed across principals, erased ones included, with every filter', async () => {
    await ok(alice.erase('notes'));
    await ok(hold('main'));

    expect(await listed()).toEqual(['alice/main', 'alice/notes', 'bob/main']);
    expect(await listed({ principal: 'alice' })).toEqual(['alice/main', 'alice/notes']);
    expect(await listed({ hold: true })).toEqual(['alice/main']);
    expect(await listed({ hold: false, prefix: 'ma' })).toEqual(['bob/main']);
    expect(await listed({ label: 'app:chat' })).toEqual(['alice/main']);
    expect(await listed({ availability: 'aged_out' })).toEqual(['alice/notes']);

    const { sessions, next_cursor } = await fresh(admin, 'sessions', { limit: 2 });
    const rest = await fresh(admin, 'sessions', { after: next_cursor });
    expect(new Set([...sessions, ...rest.sessions].map(({ session_id }) => session_id)).size).toBe(3);
  });

  it("show a hold's reason to admins only", async () => {
    expect(await ok(hold('main'))).toMatchObject({ hold: true, hold_reason: 'Litigation' });
    expect((await ok(admin.view('main', { principal: 'alice' }))).hold_reason).toBe('Litigation');
    for (const answer of [alice.view('main'), alice.list(), alice.put(sessionPath('main')), alice.erase('main')]) {
      expect((await answer).text).not.toContain('Litigation');
    }
  });

  it("are out of reach for another tenant's admin", async () => {
    const named = { principal: 'alice' };
    expect(await listed({}, foreignAdmin)).toEqual([]);
    expect(await listed(named, foreignAdmin)).toEqual([]);
    expect(await foreignAdmin.data('main', named)).toEqual([]);
    for (const change of [
      hold('main', foreignAdmin),
      foreignAdmin.reset('main', named),
      foreignAdmin.erase('main', named),
    ]) {
      expect((await refusal(change)).code).toBe('NOT_FOUND');
    }
    expect(await fresh(foreignAdmin, 'principals/alice')).toEqual({ sessions: 0, held: 0, erasures_pending: 0 });
    expect(await foreignAdmin.export('alice')).toMatchObject({ status: 200, text: '' });
    expect(await ok(foreignAdmin.delete('/v1/admin/principals/alice'))).toEqual({ erased: 0, held: 0 });
    expect(await fresh(foreignAdmin, 'stats')).toMatchObject({ sessions: { total: 0 }, top_principals: [] });
    await ok(foreignAdmin.post('/v1/admin/tokens/revoke', named));
    await ok(foreignAdmin.put('/v1/admin/policy', { retention: { message_ttl_days: 1e-9 } }));

    expect(await alice.data('main')).toEqual(['a', 'b', 'c']);
    expect((await ok(admin.get('/v1/admin/audit'))).entries).toMatchObject([{ action: 'admin.audit' }]);
  });
});

describe('the statistics', () => {
  it('count sessions by availability, activity over time, and the top principals', async () => {
    await ok(alice.erase('notes'));
    await ok(hold('main'));
    const { sessions, activity, top_principals, projection } = await fresh(admin, 'stats', { hours: 1 });

    expect(sessions).toEqual({ total: 3, retained: 1, partial: 1, aged_out: 1, unknown: 0, held: 1 });
    expect(top_principals).toMatchObject([
      { principal: 'alice', sessions: 2, events: 3 },
      { principal: 'bob', sessions: 1, events: 1 },
    ]);
    expect([activity.bucket_seconds, activity.points.length]).toEqual([60, 60]);
    expect(activity.points.reduce((sum, { events }) => sum + events, 0)).toBe(5);
    expect(activity.points.filter(({ events, bytes }) => events > 0 !== bytes > 0)).toEqual([]);
    expect(projection.shards).toMatchObject([{ shard: 0, rebuilding: false }]);
    await eventually(async () => (await fresh(admin, 'stats')).last_sweep !== null);
  });

  it('go back 744 hours at most', async () => {
    const { points } = (await fresh(admin, 'stats', { hours: 744 })).activity;
    expect(points.reduce((sum, { events }) => sum + events, 0)).toBe(5);
    expect((await refusal(admin.get('/v1/admin/stats', { hours: 745 }))).code).toBe('INVALID_REQUEST');
  });
});

describe("a principal's erasure", () => {
  it('forgets all that is not on hold, and shows when it is complete', async () => {
    await ok(hold('notes'));
    expect(await fresh(admin, 'principals/alice')).toEqual({ sessions: 2, held: 1, erasures_pending: 0 });

    expect(await admin.delete('/v1/admin/principals/alice')).toMatchObject({
      status: 202,
      body: { erased: 1, held: 1 },
    });
    expect((await ok(alice.read('main'))).reason).toBe('session_not_found');
    await eventually(async () =>
      expect(await fresh(admin, 'principals/alice')).toEqual({ sessions: 1, held: 1, erasures_pending: 0 }),
    );
    expect([await alice.data('notes'), await bob.data('main')]).toEqual([['d'], ['e']]);
    expect(await ok(admin.delete('/v1/admin/principals/alice'))).toEqual({ erased: 0, held: 1 });
  });
});

describe("a principal's export", () => {
  async function exported(principal: string) {
    const { headers, text } = await admin.export(principal);
    expect(headers['content-type']).toBe('application/x-ndjson');
    return text.split('\n').slice(0, -1);
  }

  it("has each session's view, then its retained events of all generations, a line each", async () => {
    await ok(alice.reset('main'));
    const body = '{"events":[{"type":"note","data":{"é":\r\n2512292042121000001}}]}';
    await ok(alice.post(sessionPath('main', '/events'), body));
    await ok(alice.erase('notes'));
    const lines = await exported('alice');

    expect(lines.map((line) => JSON.parse(line))).toEqual([
      await ok(alice.view('main')),
      ...(await ok(alice.read('main', { generation: 'all' }))).events,
      expect.objectContaining({ ref: 'notes', availability: 'aged_out' }),
    ]);
    expect(lines[4]).toContain('2512292042121000001');
  });

  it('is whole when it takes many pages, of events and of sessions, over HTTP and NATS', async () => {
    const carol = await tenant.user('carol');
    const refs = Array.from({ length: 500 }, (_, n) => `s${String(n).padStart(3, '0')}`);
    for (let n = 0; n < 11; n++) await ok(carol.append('long', Array(1000).fill('a')));
    for (let n = 0; n < 500; n += 50)
      await Promise.all(refs.slice(n, n + 50).map((ref) => ok(carol.append(ref, ['a']))));
    await ok(carol.append('z', ['a']));

    const long = Array.from({ length: 11_000 }, (_, n) => n + 1);
    const expected = ['long', ...long, ...refs.flatMap((ref) => [ref, 1]), 'z', 1];
    const nameOf = ({ ref, seq }) => ref ?? seq;
    expect((await exported('carol')).map((line) => nameOf(JSON.parse(line)))).toEqual(expected);

    const overNats = [];
    for (let page = { has_more: true, next_cursor: '', records: [] }; page.has_more;) {
      const fields = { principal: 'carol', after: page.next_cursor };
      page = await eventually(async () => (await admin.nats('admin.principal.export', fields)).data ?? false);
      overNats.push(...page.records.map(nameOf));
    }
    expect(overNats).toEqual(expected);
  });
});
