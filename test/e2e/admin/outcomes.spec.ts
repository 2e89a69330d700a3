import { decodeJwt } from 'jose';
import { eventually } from '../../support';
import { ok, refusal, Tenant, type User } from '../../support/api';

const named = { principal: 'alice' };
let tenant: Tenant;
let [alice, admin]: User[] = [];

beforeEach(async () => {
  tenant = new Tenant();
  [alice, admin] = [await tenant.user('alice'), await tenant.admin()];
  await ok(alice.append('main', ['one', 'two']));
});

/** Oldest first. */
const entries = async (action: string) =>
  (await ok(admin.get('/v1/admin/audit', { action, limit: 500 }))).entries.reverse();

describe('an audit entry', () => {
  it('tells a refused erasure from one that happened, and names the token', async () => {
    await ok(admin.put('/v1/admin/sessions/main/hold', { reason: 'case 7' }, named));
    await refusal(admin.erase('main', named));
    await ok(admin.delete('/v1/admin/sessions/main/hold', named));
    const service = await tenant.user('backend', 'write delegate');
    await ok(service.erase('main', { ...named, forget: true }));

    expect(await entries('session.erase')).toMatchObject([
      {
        actor: 'root',
        token_id: decodeJwt(admin.token).jti,
        ...named,
        ref: 'main',
        outcome: 'refused',
        code: 'ON_HOLD',
      },
      {
        actor: 'backend',
        token_id: decodeJwt(service.token).jti,
        ...named,
        outcome: 'ok',
        code: null,
        details: { forget: true, events: 2 },
      },
    ]);
    for (const action of ['admin.hold.put', 'admin.hold.delete']) {
      expect(await entries(action)).toMatchObject([{ outcome: 'ok', details: { reason: 'case 7' } }]);
    }
  });

  it('says what was done', async () => {
    const [first, second] = [30, 7].map((days) => ({ retention: { message_ttl_days: days } }));
    for (const policy of [first, second]) await ok(admin.put('/v1/admin/policy', policy));
    for (const target of [{ jti: 'stolen' }, { principal: 'bob' }])
      await ok(admin.post('/v1/admin/tokens/revoke', target));
    await ok(admin.delete('/v1/admin/principals/alice'));
    await refusal(admin.reset('main', named));

    const detailsOf = async (action: string) => (await entries(action)).map(({ details }) => details);
    expect(await detailsOf('admin.policy.put')).toMatchObject([
      { before: {}, after: first },
      { before: first, after: second },
    ]);
    expect(await detailsOf('admin.tokens.revoke')).toEqual([{ jti: 'stolen' }, { principal: 'bob' }]);
    expect(await detailsOf('admin.principal.erase')).toEqual([{ erased: 1, held: 0, damaged: 0 }]);
    expect(await entries('session.erase')).toMatchObject([{ ref: 'main', outcome: 'ok' }]);
    expect(await entries('session.reset')).toMatchObject([{ outcome: 'refused', code: 'NOT_FOUND' }]);
  });

  it("is written for a denied admin call, within a bound that leaves room for others'", async () => {
    for (let attempt = 0; attempt < 60; attempt++) await refusal(alice.delete('/v1/admin/principals/bob'));
    const eve = await tenant.user('eve');
    await refusal(eve.read('main', named));
    await eve.tailRefusal('main', named);
    await refusal(eve.post('/v1/admin/tokens/revoke', { jti: 'theirs' }));
    await refusal(eve.erase('own', { force: true }));
    await refusal(admin.erase('missing', named));

    const attempts = await entries('admin.principal.erase');
    expect(attempts[0]).toMatchObject({
      actor: 'alice',
      principal: 'bob',
      outcome: 'denied',
      code: 'PERMISSION_DENIED',
    });
    expect(attempts.length).toBeGreaterThanOrEqual(20);
    expect(attempts.length).toBeLessThan(30);
    expect(await entries('events.read')).toMatchObject(Array(2).fill({ actor: 'eve', ...named, outcome: 'denied' }));
    expect(await entries('admin.tokens.revoke')).toMatchObject([{ outcome: 'denied', details: { jti: 'theirs' } }]);
    expect(await entries('session.erase')).toMatchObject([
      { actor: 'eve', outcome: 'denied', details: { force: true } },
      { actor: 'root', outcome: 'refused', code: 'NOT_FOUND' },
    ]);
  });

  it('keeps saying that an export was complete, though an earlier page is fetched again', async () => {
    for (const ref of ['a', 'b', 'c']) await ok(alice.append(ref, ['x'.repeat(600_000)], { durability: 'projected' }));
    const page = async (after?: string) => (await admin.nats('admin.principal.export', { ...named, after })).data;
    const first = await eventually(async () => (await page()) ?? false);
    for (let after = first.next_cursor; after;) after = (await page(after)).next_cursor;
    for (let look = 0; look < 2; look++) {
      await page(first.next_cursor);
      expect((await entries('admin.principal.export')).at(-1)).toMatchObject({
        details: { sessions: 4, complete: true },
      });
    }
  });

  it("is one for all pages of an export, and a new one for another's cursor", async () => {
    for (const ref of ['a', 'b', 'c']) await ok(alice.append(ref, ['x'.repeat(600_000)]));
    await ok(admin.export('alice'));
    const completed = async () => (await entries('admin.principal.export')).filter(({ outcome }) => outcome === 'ok');
    expect(await completed()).toMatchObject([{ details: { sessions: 4, events: 5, complete: true } }]);

    const { next_cursor: after } = (await admin.nats('admin.principal.export', named)).data;
    await (await tenant.admin('other')).nats('admin.principal.export', { ...named, after });
    expect((await completed()).slice(1)).toMatchObject([
      { actor: 'root', details: { sessions: 1, complete: false } },
      { actor: 'other', details: { sessions: 1, complete: false } },
    ]);
  });
});

it("shows a tenant positions that others' writes do not move", async () => {
  const projection = async () => (await ok(admin.get('/v1/admin/stats'))).projection;
  const before = await projection();
  await ok((await new Tenant().user()).append('main', ['elsewhere']));
  expect(await projection()).toEqual(before);
  expect(before).toMatchObject({ lag: 0, shards: [{ shard: 0, position: 1, log_position: 1, lag: 0 }] });
});
