import { connect } from 'nats';
import { AUDIT_STREAM } from '#broker';
import { eventually, startStack } from '../../support';
import { ok, refusal, Tenant, type User } from '../../support/api';

const named = { principal: 'alice' };
let tenant: Tenant;
let [alice, admin]: User[] = [];

async function setUp(within: Tenant) {
  tenant = within;
  [alice, admin] = [await tenant.user('alice'), await tenant.admin()];
  await ok(alice.append('main', ['private payload']));
}

const search = (query?: Record<string, unknown>) => ok(admin.get('/v1/admin/audit', query));
/** Oldest first, without the searches themselves. */
const trail = async (query?: Record<string, unknown>) =>
  (await search(query)).entries
    .filter(({ action }) => action !== 'admin.audit')
    .map(({ actor, action, principal, ref }) => [actor, action, principal, ref].filter(Boolean).join(' '))
    .reverse();

describe('the audit trail', () => {
  beforeEach(() => setUp(new Tenant()));

  it("records an admin's calls, over HTTP, streams and NATS, without payloads", async () => {
    await ok(admin.read('main', named));
    (await admin.tail('main', named)).close();
    await admin.nats('messages.read', { ref: 'main', ...named });
    await ok(admin.list(named));
    await ok(admin.reset('main', named));
    await ok(admin.put('/v1/admin/sessions/main/hold', { reason: 'a dispute' }, named));
    await ok(admin.delete('/v1/admin/sessions/main/hold', named));
    await ok(admin.put('/v1/admin/policy', { max_sessions_per_principal: 5 }));
    await ok(admin.get('/v1/admin/stats'));
    await ok(admin.post('/v1/admin/tokens/revoke', { principal: 'bob' }));
    await ok(admin.delete('/v1/admin/principals/alice'));

    expect(await trail()).toEqual([
      'root events.read alice main',
      'root events.read alice main',
      'root messages.read alice main',
      'root sessions.list alice',
      'root session.reset alice main',
      'root admin.hold.put alice main',
      'root admin.hold.delete alice main',
      'root admin.policy.put',
      'root admin.stats',
      'root admin.tokens.revoke bob',
      'root admin.principal.erase alice',
      'root session.erase alice main',
    ]);
    expect(JSON.stringify(await search())).not.toContain('private');
  });

  it("records every erasure once, and nothing else of an owner's or a delegate's", async () => {
    const delegate = await tenant.user('service', 'read write delegate');
    await ok(alice.read('main'));
    await ok(delegate.reset('main', named));
    await refusal(alice.erase('absent'));
    for (const user of [alice, delegate, admin]) await ok(user.erase('main', named));
    expect(await trail()).toEqual(['alice', 'service', 'root'].map((actor) => `${actor} session.erase alice main`));
  });

  it('records the read of an admin who could also have made it as a delegate', async () => {
    await ok((await tenant.user('root', 'read delegate admin')).read('main', named));
    expect(await trail()).toEqual(['root events.read alice main']);
  });

  it('filters by principal, ref, action and time', async () => {
    await ok(admin.read('main', named));
    await ok(admin.read('other', named));
    const sinceMs = Date.now() + 1;
    await eventually(() => Date.now() > sinceMs, { everyMs: 1 });
    await ok(admin.messages('main', { principal: 'bob' }));
    const all = ['root events.read alice main', 'root events.read alice other', 'root messages.read bob main'];

    expect(await trail(named)).toEqual([all[0], all[1]]);
    expect(await trail({ ref: 'main' })).toEqual([all[0], all[2]]);
    expect(await trail({ action: 'events.read', ref: 'main' })).toEqual([all[0]]);
    expect(await trail({ since: new Date(sinceMs).toISOString() })).toEqual([all[2]]);
    const anHourAhead = new Date(sinceMs + 3_600_000).toISOString().replace('Z', '+01:00');
    expect(await trail({ since: anHourAhead })).toEqual([all[2]]);
    for (const query of [{ since: 'yesterday' }, { after: 'nonsense' }, { limit: 501 }]) {
      expect((await refusal(admin.get('/v1/admin/audit', query))).code).toBe('INVALID_REQUEST');
    }
  });

  it('pages newest first, through entries of the same instant, while it grows', async () => {
    await Promise.all(Array.from({ length: 20 }, (_, n) => ok(admin.read(`ref-${n}`, named))));
    const { entries: all } = await search(named);
    const paged = [];
    for (let page = { has_more: true, next_cursor: '', entries: [] }; page.has_more;) {
      page = await search({ ...named, limit: 3, after: page.next_cursor });
      paged.push(...page.entries);
      await ok(admin.read('later', named));
    }
    const times = all.map(({ at }) => at);
    expect(new Set(all.map(({ ref }) => ref)).size).toBe(20);
    expect(times).toEqual(times.toSorted().reverse());
    expect(paged).toEqual(all);
  });
});

it('what cannot be audited is not done, while owners go on', async () => {
  const stack = await startStack();
  const { host, username: user, password: pass } = new URL(stack.natsUrl);
  const connection = await connect({ servers: host, user, pass });
  try {
    await setUp(new Tenant(stack));
    const { streams } = await connection.jetstreamManager();
    await streams.update(AUDIT_STREAM, { max_msg_size: 1 });

    const calls = [
      admin.read('main', named),
      admin.view('main', named),
      admin.get('/v1/admin/sessions'),
      admin.get('/v1/admin/principals/alice/export'),
      admin.reset('main', named),
      admin.put('/v1/admin/policy', { retention: { message_ttl_days: 1e-9 } }),
      admin.delete('/v1/admin/principals/alice'),
      alice.erase('main'),
    ];
    for (const problem of await Promise.all([...calls.map(refusal), admin.tailRefusal('main', named)])) {
      expect(problem).toMatchObject({ status: 503, detail: expect.stringContaining('cannot be audited') });
    }
    expect(await alice.data('main')).toEqual(['private payload']);

    await streams.update(AUDIT_STREAM, { max_msg_size: -1 });
    expect(await admin.data('main', named)).toEqual(['private payload']);
  } finally {
    await connection.close();
    await stack.stop();
  }
});
