import { decodeJwt } from 'jose';
import { eventually } from '../../support';
import { ok, refusal, User } from '../../support/api';
import { quietTenant, runner } from './runner';

const TOKENS = '/v1/sessions/main/read-tokens';

/** The session has `old` in its first generation, and `new` in its second. */
async function shared(request = {}) {
  const { tenant, alice, admin } = await quietTenant();
  await ok(alice.append('main', ['old']));
  await ok(alice.reset('main'));
  await ok(alice.append('main', ['new']));
  const { token, expires_at } = await ok(alice.post(TOKENS, request));
  return { tenant, alice, admin, guest: new User(tenant.stack, token), token, expires_at };
}

async function expectDenied(...attempts) {
  const codes = (await Promise.all(attempts.map(refusal))).map(({ code }) => code);
  expect(codes).toEqual(attempts.map(() => 'PERMISSION_DENIED'));
}

it.concurrent('reads the current generation on both routes, and no way leads to an earlier one', async () => {
  const { guest } = await shared();
  for (const query of [{}, { from_seq: 1 }, { order: 'desc' }, { generation: 2 }]) {
    expect(await guest.data('main', query)).toEqual(['new']);
    expect((await ok(guest.messages('main', query))).messages).toMatchObject([{ data: 'new' }]);
  }
  await expectDenied(guest.read('main', { generation: 1 }), guest.messages('main', { generation: 'all' }));
});

it.concurrent('does nothing else', async () => {
  const { alice, guest } = await shared({ all_generations: true });
  await ok(alice.append('other', ['x']));
  await expectDenied(
    guest.read('other'),
    guest.read('main', { principal: 'bob' }),
    guest.view('main'),
    guest.list(),
    guest.get('/v1/policy'),
    guest.get('/v1/sessions/main/generations'),
    guest.append('main', ['x']),
    guest.post(TOKENS, {}),
    guest.erase('main'),
    runner(guest).acquire(),
  );
});

it.concurrent.each(['reset', 'erase'])('ends with %s, in an open stream too', async (action) => {
  const { alice, guest } = await shared();
  const tail = await guest.tail('main');
  await tail.until('caught_up');
  await ok(alice[action]('main'));
  await ok(alice.append('main', ['private']));

  await expectDenied(guest.read('main'), guest.messages('main'));
  expect((await tail.until('problem')).code).toBe('PERMISSION_DENIED');
  expect(tail.events).toMatchObject([{ data: 'new' }]);
});

it.concurrent('outlives a reset with all_generations, but not the session', async () => {
  const { alice, guest } = await shared({ all_generations: true });
  await ok(alice.reset('main'));
  await ok(alice.append('main', ['newer']));
  expect(await guest.data('main', { generation: 'all' })).toEqual(['old', 'new', 'newer']);
  await ok(alice.erase('main', { forget: true }));
  await ok(alice.append('main', ['another session']));
  await expectDenied(guest.read('main'));
});

it.concurrent('is the only token that may stand in the URL', async () => {
  const { tenant, alice, token } = await shared();
  const browser = new User(tenant.stack);
  expect(await (await browser.tail('main', { access_token: token })).until('event')).toMatchObject({ data: 'new' });
  expect((await refusal(browser.read('main', { access_token: alice.token }))).code).toBe('UNAUTHENTICATED');
});

it.concurrent("lasts 600 seconds unless asked, at most a day, and never past its maker's expiry", async () => {
  const { alice, token, expires_at } = await shared();
  const { iat, exp } = decodeJwt(token);
  expect([exp - iat, Date.parse(expires_at)]).toEqual([600, exp * 1000]);
  expect(Date.parse((await ok(alice.post(TOKENS, { ttl_seconds: 86_400 }))).expires_at)).toBe(
    decodeJwt(alice.token).exp * 1000,
  );
  expect((await refusal(alice.post(TOKENS, { ttl_seconds: 86_401 }))).detail).toContain('ttl_seconds');
});

it.concurrent('expires', async () => {
  const { guest } = await shared({ ttl_seconds: 1 });
  await eventually(async () => (await guest.read('main')).status === 401);
});

it.concurrent.each(['jti', 'principal'])('is revoked with its maker, by %s', async (by) => {
  const { alice, admin, guest } = await shared();
  await ok(guest.read('main'));
  await ok(admin.post('/v1/admin/tokens/revoke', { [by]: by === 'jti' ? decodeJwt(alice.token).jti : 'alice' }));
  await eventually(async () => (await guest.read('main')).status === 401);
});
