import { SCOPES } from '#auth';
import { operations } from '#contracts';
import { natsRequest, ok, refusal, sessionPath, Tenant, User } from '../../support/api';

const S = '/v1/sessions/main';
const ADMIN_MAY = true;

/** Written from the contract, not from the server's table: operation, scopes, route, and whether an admin may. */
const CALLS: [string, string, string | null, boolean?][] = [
  ['events.append', 'write', `POST ${S}/events`],
  ['events.read', 'read', `GET ${S}/events`, ADMIN_MAY],
  ['events.follow', 'read', null, ADMIN_MAY],
  ['draft.read', 'read', `GET ${S}/draft`, ADMIN_MAY],
  ['draft.write', 'write', `POST ${S}/draft`],
  ['blob.read', 'read', `GET ${S}/blobs/${'0'.repeat(64)}`, ADMIN_MAY],
  ['blob.upload', 'write', `POST ${S}/blobs`],
  ['blob.part', 'write', null],
  ['blob.abort', 'write', null],
  ['messages.read', 'read', `GET ${S}/messages`, ADMIN_MAY],
  ['sessions.list', 'read', 'GET /v1/sessions', ADMIN_MAY],
  ['session.get', 'read', `GET ${S}`, ADMIN_MAY],
  ['session.generations', 'read', `GET ${S}/generations`, ADMIN_MAY],
  ['session.leases', 'read', `GET ${S}/leases`, ADMIN_MAY],
  ['read-token.create', 'read', `POST ${S}/read-tokens`],
  ['session.put', 'write', `PUT ${S}`],
  ['session.patch', 'write', `PATCH ${S}`],
  ['session.fork', 'read write', `POST ${S}/fork`],
  ['session.stop', 'write', `POST ${S}/stop`, ADMIN_MAY],
  ['share.create', 'read write', `POST ${S}/shares`],
  ['share.list', 'read', `GET ${S}/shares`, ADMIN_MAY],
  ['share.delete', 'write', `DELETE ${S}/shares/none`, ADMIN_MAY],
  ['session.reset', 'write', `POST ${S}/reset`, ADMIN_MAY],
  ['session.erase', 'write', `DELETE ${S}`, ADMIN_MAY],
  ['session.redact', 'write', `POST ${S}/redact`, ADMIN_MAY],
  ['lease.acquire', 'write', `POST ${S}/lease`],
  ['lease.renew', 'write', `POST ${S}/lease/renew`],
  ['lease.release', 'write', `POST ${S}/lease/release`],
  ['binding.put', 'bindings', null],
  ['binding.resolve', 'bindings', null],
  ['binding.clear', 'bindings', null],
  ['search', 'read', 'GET /v1/search', ADMIN_MAY],
  ['feed.read', 'feed', 'GET /v1/feed'],
  ['consumer.claim', 'feed', 'POST /v1/feed/consumers/titles/claim'],
  ['consumer.commit', 'feed', 'POST /v1/feed/consumers/titles/commit'],
  ['admin.search', 'admin', 'GET /v1/admin/search'],
  ['admin.consumers.list', 'admin', 'GET /v1/admin/consumers'],
  ['admin.consumer.delete', 'admin', 'DELETE /v1/admin/consumers/titles'],
  ['admin.sessions.list', 'admin', 'GET /v1/admin/sessions'],
  ['admin.stats', 'admin', 'GET /v1/admin/stats'],
  ['admin.policy.get', 'admin', 'GET /v1/admin/policy'],
  ['admin.policy.put', 'admin', 'PUT /v1/admin/policy'],
  ['admin.hold.put', 'admin', 'PUT /v1/admin/sessions/main/hold'],
  ['admin.hold.delete', 'admin', 'DELETE /v1/admin/sessions/main/hold'],
  ['admin.principal.get', 'admin', 'GET /v1/admin/principals/nobody'],
  ['admin.principal.erase', 'admin', 'DELETE /v1/admin/principals/nobody'],
  ['admin.principal.export', 'admin', 'GET /v1/admin/principals/nobody/export'],
  ['admin.tokens.revoke', 'admin', 'POST /v1/admin/tokens/revoke'],
  ['admin.sweep', 'admin', 'POST /v1/admin/sweep'],
  ['admin.audit', 'admin', 'GET /v1/admin/audit'],
];

const tenant = new Tenant();
const holder = (...scopes: string[]) => tenant.user('caller', scopes.join(' '));

it('the table covers every operation', () => {
  expect([...CALLS.map(([name]) => name), 'policy.get', 'token.get'].toSorted()).toEqual(
    Object.keys(operations).toSorted(),
  );
});

describe.each(CALLS)('%s, under the scope %s', (operation, scope, route, adminMay = false) => {
  /** What became of the call on each transport. Access is decided before the fields are looked at. */
  async function outcomes(user: User, principal?: string) {
    const statuses = [(await user.nats(operation, { ref: 'main', principal })).error?.status];
    if (route) {
      const [method, path] = route.split(' ');
      const body = method === 'POST' || method === 'PATCH' ? {} : undefined;
      statuses.push((await user.request(method, path, { query: { principal }, body })).status);
    }
    return [...new Set(statuses.map((status) => (status === 401 || status === 403 ? status : 'admitted')))];
  }

  it('needs a token with that scope', async () => {
    expect(await outcomes(new User(tenant.stack))).toEqual([401]);
    expect(await outcomes(new User(tenant.stack, 'not-a-token'))).toEqual([401]);
    for (const lacking of scope.split(' '))
      expect(await outcomes(await holder('unknown', ...SCOPES.filter((other) => other !== lacking)))).toEqual([403]);
    expect(await outcomes(await holder(scope))).toEqual(['admitted']);
  });

  if (scope === 'admin' || scope === 'feed') return;

  it(`reaches another principal with delegate${adminMay ? ' or admin' : ' only'}`, async () => {
    expect(await outcomes(await holder(scope), 'caller')).toEqual(['admitted']);
    expect(await outcomes(await holder(scope), 'bob')).toEqual([403]);
    expect(await outcomes(await holder('delegate'), 'bob')).toEqual([403]);
    expect(await outcomes(await holder(scope, 'delegate'), 'bob')).toEqual(['admitted']);
    expect(await outcomes(await holder(scope, 'admin'), 'bob')).toEqual([adminMay ? 'admitted' : 403]);
  });
});

it('any token of the tenant reads the policy', async () => {
  expect((await (await holder('unknown')).get('/v1/policy')).status).toBe(200);
  expect((await new User(tenant.stack).get('/v1/policy')).status).toBe(401);
});

it('a delegate works on the sessions of the principal that it names, inside its tenant', async () => {
  const [delegate, carol] = [await holder('read', 'write', 'delegate'), await tenant.user('carol')];
  await ok(delegate.append('delegated', ['a'], { principal: 'carol' }));

  expect(await carol.data('delegated')).toEqual(['a']);
  expect((await (await delegate.tail('delegated', { principal: 'carol' })).until('event')).data).toBe('a');
  expect(await delegate.data('delegated')).toEqual([]);
  const foreign = await new Tenant().user('caller', 'read delegate admin');
  expect(await foreign.data('delegated', { principal: 'carol' })).toEqual([]);
});

it('a denial is the same whether or not the principal or the session exists', async () => {
  await ok((await tenant.user('dave')).append('real', ['a']));
  const caller = await holder('read');
  const denial = await refusal(caller.view('real', { principal: 'dave' }));
  expect(denial.code).toBe('PERMISSION_DENIED');
  expect(await refusal(caller.view('absent', { principal: 'dave' }))).toEqual(denial);
  expect(await refusal(caller.view('real', { principal: 'nobody' }))).toEqual(denial);
});

it.each([[''], ['a\nb'], [['bob', 'carol']]])(
  'the malformed principal %j never stands for oneself',
  async (principal) => {
    const delegate = await holder('read', 'write', 'delegate');
    expect((await refusal(delegate.append('own', ['a'], { principal }))).code).toBe('INVALID_REQUEST');
    expect((await refusal(delegate.read('own', { principal }))).code).toBe('INVALID_REQUEST');
  },
);

describe('a token', () => {
  it('comes as a bearer, in any letter case, and a refusal asks for one', async () => {
    const { token } = await holder('read');
    const send = (authorization: string) => new User(tenant.stack).get('/v1/policy', {}, { authorization });
    expect((await send(`bearer ${token}`)).status).toBe(200);
    expect(await send(`Basic ${token}`)).toMatchObject({ status: 401, headers: { 'www-authenticate': 'Bearer' } });
  });

  it("is checked before an append's body is parsed", async () => {
    expect((await new User(tenant.stack, 'not-a-token').post(sessionPath('main', '/events'), '{')).status).toBe(401);
  });

  it('that can do more than read one session is not accepted in a URL', async () => {
    const query = { access_token: (await holder(...SCOPES)).token };
    const browser = new User(tenant.stack);
    const problems = [
      await refusal(browser.read('main', query)),
      await refusal(browser.messages('main', query)),
      await refusal(browser.list(query)),
      await refusal(browser.post(sessionPath('main', '/events'), { events: [{ type: 'a', data: 1 }] }, query)),
      await browser.tailRefusal('main', query),
    ];
    expect(problems.map(({ status }) => status)).toEqual(Array(5).fill(401));
  });
});

it('over NATS, carries out and answers a request without an id', async () => {
  const { token } = await tenant.user('alice');
  const reply = await natsRequest(tenant.stack, 'policy.get', JSON.stringify({ data: { token } }));
  expect(JSON.parse(reply)).toMatchObject({ id: '', response: { ok: true } });
});

describe('over NATS, a malformed request is answered', () => {
  it.each(['', '7', 'null', '{', '{"id":"1"}', '{"id":"1","data":null}', '{"id":"1","data":[]}', '{"data":7}'])(
    '%j, by each service',
    async (text) => {
      for (const operation of ['events.append', 'events.read', 'session.erase', 'lease.acquire']) {
        const { response } = JSON.parse(await natsRequest(tenant.stack, operation, text));
        expect(response).toMatchObject({ ok: false, error: { code: 'INVALID_REQUEST' } });
      }
    },
  );
});
