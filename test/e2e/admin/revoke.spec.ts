import { decodeJwt } from 'jose';
import { eventually, startCli } from '../../support';
import { ok, refusal, Tenant, User } from '../../support/api';

let tenant: Tenant;
let [alice, admin]: User[] = [];
beforeEach(async () => {
  tenant = new Tenant();
  [alice, admin] = [await tenant.user('alice'), await tenant.admin()];
  await ok(alice.append('main', ['a']));
});

const revoke = (body: object, by = admin) => by.post('/v1/admin/tokens/revoke', body);
const jtiOf = (user: User) => ({ jti: decodeJwt(user.token).jti });
const statusOf = async (user: User) => (await user.read('main')).status;

describe('a revocation', () => {
  it('of one token refuses it everywhere, and no other', async () => {
    const second = await tenant.user('alice');
    expect(await ok(revoke(jtiOf(alice)))).toEqual({});

    expect((await refusal(alice.append('main', ['b']))).detail).toContain('revoked');
    expect((await alice.nats('session.get', { ref: 'main' })).error.status).toBe(401);
    expect((await alice.tailRefusal('main')).status).toBe(401);
    expect(await second.data('main')).toEqual(['a']);
  });

  it('of a principal covers tokens up to this second, and not later ones', async () => {
    const [second, bob] = [await tenant.user('alice'), await tenant.user('bob')];
    await ok(revoke({ principal: 'alice' }));
    const nextSecondMs = (Math.floor(Date.now() / 1000) + 1) * 1000;
    expect(await Promise.all([alice, second, bob].map(statusOf))).toEqual([401, 401, 200]);

    await eventually(() => Date.now() >= nextSecondMs);
    expect(await statusOf(await tenant.user('alice'))).toBe(200);
  });

  it("by another tenant's admin has no effect", async () => {
    await ok(revoke(jtiOf(alice), await new Tenant().admin()));
    expect(await statusOf(alice)).toBe(200);
  });

  it.each([{}, { jti: 'a', principal: 'alice' }, { jti: '' }])('of %j is refused', async (body) => {
    expect((await refusal(revoke(body))).code).toBe('INVALID_REQUEST');
    expect(await statusOf(alice)).toBe(200);
  });

  it('ends open streams in every gateway, and nothing written a second later reaches them', async () => {
    const copy = startCli(['serve', 'gateway'], { env: { ...tenant.stack.env, SESSIONLOG_PORT: '0' } });
    try {
      const [, url] = await copy.printed(/ready at (\S+)/);
      const elsewhere = new User({ url, connection: tenant.stack.connection }, alice.token);
      const writer = await tenant.user('alice');
      const tails = await Promise.all([alice, elsewhere, writer].map((user) => user.tail('main')));
      await Promise.all(tails.map((tail) => tail.until('caught_up')));

      await ok(revoke(jtiOf(alice)));
      const inForceAtMs = Date.now() + 1000;
      await eventually(() => Date.now() >= inForceAtMs, { everyMs: 5 });
      await ok(writer.append('main', ['too late']));

      for (const tail of tails.slice(0, 2)) {
        await tail.ended;
        expect(tail.events).toMatchObject([{ data: 'a' }]);
        expect(tail.frames.at(-1)).toMatchObject({ name: 'problem', body: { code: 'UNAUTHENTICATED' } });
      }
      expect((await tails[2].until('event', 2)).data).toBe('too late');
    } finally {
      await copy.stop();
    }
  });
});
