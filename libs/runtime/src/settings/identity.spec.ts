import { SignJWT } from 'jose';
import { fixedKeys, generateKeyring, TokenVerifier } from '#auth';
import { readSettings } from '.';
import { newKey, recipes, startIssuer } from '../../../../test/support/issuer';
import { usersClaims } from '../../../../test/support/provider-claims';

const [rsa, ec] = [newKey('rsa', 'RS256'), newKey('ec')];
let issuer;
beforeAll(async () => (issuer = await startIssuer(rsa, ec)));
afterAll(() => issuer.stop());

/** What the real settings and verifier make of a token. */
async function outcome(env, token) {
  const verifier = new TokenVerifier(fixedKeys(generateKeyring()), readSettings(env), { onKeyFetchFailure() {} });
  return verifier.verify(await token).then(
    ({ tenant, principal, scopes, jti }) => ({ tenant, principal, scopes: [...scopes].join(' '), id: jti }),
    ({ refusal, message, explanation }) => ({ code: refusal?.code, said: `${message} ${explanation}` }),
  );
}

const refusedFor = (claim: string) => ({ code: 'UNAUTHENTICATED', said: expect.stringContaining(`"${claim}" claim`) });

describe('the recipes of docs/identity.md', () => {
  const under = (provider: string, changes = {}) =>
    outcome(
      recipes(issuer.url)[provider],
      (provider === 'Supabase' ? ec : rsa).sign({ ...usersClaims[provider], ...changes }),
    );

  it('are all tested', () => expect(Object.keys(recipes(issuer.url))).toEqual(Object.keys(usersClaims)));

  it.each([
    ['Auth0', 'org_9ybsU1dN2dKfDkBi', 'auth0|123456', undefined],
    ['Clerk', 'org_123', 'user_123', 'clerk-token'],
    ['Cognito', 'acme', usersClaims.Cognito.sub, 'cognito-token'],
    ['Entra', usersClaims.Entra.tid, usersClaims.Entra.oid, 'entra-token'],
    ['Keycloak', 'acme', usersClaims.Keycloak.sub, 'keycloak-token'],
    ['Supabase', '42', usersClaims.Supabase.sub, 'supabase-sign-in'],
  ])('let a user of %s read and write', async (provider, tenant, principal, id) => {
    expect(await under(provider)).toEqual({ tenant, principal, scopes: 'read write', id });
  });

  it.each([
    ['Auth0', { permissions: ['sessionlog:admin'] }, 'read write admin'],
    [
      'Auth0',
      { sub: 'app@clients', permissions: ['sessionlog:feed', 'sessionlog:delegate'] },
      'read write delegate feed',
    ],
    ['Clerk', { sessionlog_roles: ['sessionlog-admin'], azp: 'http://localhost:3000' }, 'read write admin'],
    ['Cognito', { 'cognito:groups': ['sessionlog-admin'], client_id: '2example34567890' }, 'read write admin'],
    ['Entra', { roles: ['Sessionlog.Admin'] }, 'admin'],
    ['Entra', { roles: ['Sessionlog.Feed', 'Sessionlog.Delegate'], scp: undefined }, 'delegate feed'],
    ['Entra', { roles: undefined }, ''],
    [
      'Keycloak',
      { resource_access: { sessionlog: { roles: ['sessionlog-admin', 'sessionlog-feed'] } } },
      'read write feed admin',
    ],
    ['Supabase', { app_metadata: { tenant: 'acme', roles: ['sessionlog-admin'] } }, 'read write admin'],
  ])('give what was assigned at %s (%#)', async (provider, changes, scopes) => {
    expect(await under(provider, changes)).toMatchObject({ scopes });
  });

  describe.each(Object.keys(usersClaims))('give a user of %s nothing more', (provider) => {
    const ours = ['admin', 'delegate', 'feed', 'bindings'];
    const wishes = ours.flatMap((scope) => [
      scope,
      `sessionlog:${scope}`,
      `sessionlog-${scope}`,
      `Sessionlog.${scope[0].toUpperCase()}${scope.slice(1)}`,
    ]);

    it('for scopes that a client asks for, or claims that the user edits', async () => {
      const edited = { tenant: 'other', org_id: 'other', roles: wishes, sessionlog_roles: wishes, permissions: wishes };
      const changes = {
        scope: wishes.join(' '),
        scp: wishes.join(' '),
        tenant: 'other',
        user_metadata: { ...edited, app_metadata: edited },
        unsafe_metadata: edited,
        'custom:tenant': 'other',
        'custom:roles': wishes,
        read_grant: { ref: 'main' },
      };
      expect(await under(provider, changes)).toEqual(await under(provider));
    });

    it('for roles that were made for something else', async () => {
      const { o, app_metadata, roles = [] } = usersClaims[provider];
      const changes = {
        permissions: ours,
        o: { ...o, rol: 'admin', per: ours.join() },
        sessionlog_roles: ours,
        'cognito:groups': ours,
        roles: [...roles, ...ours],
        realm_access: { roles: wishes },
        resource_access: { other: { roles: wishes }, sessionlog: { roles: ours } },
        app_metadata: { ...app_metadata, roles: ours },
      };
      expect(await under(provider, changes)).toEqual(await under(provider));
    });
  });

  const otherDirectory = 'bbbbcccc-1111-dddd-2222-eeee3333ffff';
  it.each([
    ['Auth0', 'an ID token', { aud: 'my_client_id' }, 'aud'],
    ['Auth0', 'a login without an organization', { org_id: undefined }, 'org_id'],
    ['Clerk', "another origin's token", { azp: 'https://evil.example.com' }, 'azp'],
    ['Clerk', 'an ID token', { azp: undefined, aud: 'https://app.example.com' }, 'azp'],
    ['Clerk', 'a pending session', { sts: 'pending' }, 'sts'],
    ['Clerk', 'a personal account', { o: undefined }, 'o.id'],
    ['Cognito', 'an ID token', { token_use: 'id', aud: '1example23456789', client_id: undefined }, 'client_id'],
    ['Cognito', 'an ID token to which a trigger has added client_id', { token_use: 'id' }, 'token_use'],
    ['Cognito', "another app client's token", { client_id: '1example' }, 'client_id'],
    ['Entra', 'an ID token of the same registration', { azp: undefined, azpacr: undefined, scp: undefined }, 'azp'],
    [
      'Entra',
      "another directory's admin",
      {
        iss: `https://login.microsoftonline.com/${otherDirectory}/v2.0`,
        tid: otherDirectory,
        roles: ['Sessionlog.Admin'],
      },
      'iss',
    ],
    ['Entra', 'a token of version 1', { iss: `https://sts.windows.net/${usersClaims.Entra.tid}/` }, 'iss'],
    ['Keycloak', 'an ID token with that audience', { typ: 'ID' }, 'typ'],
    ['Keycloak', "another service's token", { aud: 'account' }, 'aud'],
    ['Keycloak', 'a token for two organizations', { organization: ['acme', 'other'] }, 'organization'],
    ['Supabase', 'an anonymous sign-in', { is_anonymous: true }, 'is_anonymous'],
    ['Supabase', "a service's token that the project has signed", { role: 'service_role' }, 'role'],
    ['Supabase', 'an ID token', { aud: 'oauth-client' }, 'aud'],
    [
      'Supabase',
      'a tenant that the user has set',
      { app_metadata: {}, user_metadata: { tenant: 'acme' } },
      'app_metadata.tenant',
    ],
  ])('refuse of %s %s', async (provider, _, changes, claim) => {
    expect(await under(provider, changes)).toEqual(refusedFor(claim));
  });

  it.each(['anon', 'service_role'])("refuse Supabase's %s key, and say why", async (role) => {
    const key = new SignJWT({ iss: 'supabase', ref: 'abcdefghijklmnopqrst', role, iat: 1, exp: 2 ** 32 });
    const token = key.setProtectedHeader({ alg: 'HS256' }).sign(Buffer.alloc(32));
    expect(await outcome(recipes(issuer.url).Supabase, token)).toEqual({
      code: 'UNAUTHENTICATED',
      said: expect.stringContaining('must sign with an asymmetric key'),
    });
  });
});

describe("a provider's settings", () => {
  const envWith = (settings: object) => {
    const all = { JWKS_URL: issuer.url, JWT_ISSUER: 'issuer', JWT_AUDIENCE: 'sessionlog', ...settings };
    return Object.fromEntries(Object.entries(all).map(([name, value]) => [`SESSIONLOG_${name}`, value]));
  };
  const given = (settings: object, claims: object) =>
    outcome(envWith(settings), ec.sign({ iss: 'issuer', aud: 'sessionlog', sub: 'alice', tenant: 'acme', ...claims }));

  it('of 0.1.0 keep their meaning', async () => {
    const scope = 'openid read write delegate bindings admin feed';
    expect(await given({}, { scope })).toMatchObject({ scopes: 'read write delegate bindings admin' });
    expect(await given({}, {})).toMatchObject({ scopes: '' });
    expect(await given({ JWT_AUDIENCE: 'a,b' }, { aud: 'a,b' })).toMatchObject({ tenant: 'acme' });
    expect(await given({ JWT_AUDIENCE: 'a,b' }, { aud: 'a' })).toEqual(refusedFor('aud'));
    expect(readSettings({ SESSIONLOG_JWT_TENANT_CLAIM: 'org', SESSIONLOG_JWT_SCOPE_CLAIM: 'scp' }).oidc).toBeNull();
  });

  it.each([
    ['a.b', { 'a.b': 'exact', a: { b: 'path' } }, 'exact'],
    ['https://example.com/org.id', { 'https://example.com/org': { id: 'nested' } }, 'nested'],
    ['org', { org: [7] }, '7'],
    ['org', { org: 0 }, '0'],
    ['org', { org: 2 ** 53 - 1 }, '9007199254740991'],
  ])('find the tenant at %s (%#)', async (JWT_TENANT_CLAIM, claims, tenant) => {
    expect(await given({ JWT_TENANT_CLAIM }, claims)).toMatchObject({ tenant });
  });

  it.each([[2 ** 53], [1.5], [true], [''], [null], [[]], [['a', 'b']], [[['a']]], [{ id: 'a' }]])(
    'take %j for no tenant',
    async (tenant) => expect(await given({}, { tenant })).toEqual(refusedFor('tenant')),
  );

  it.each(['constructor.name', 'sub.length', 'list.length'])('find no claim at %s', async (path) => {
    expect(await given({ JWT_TENANT_CLAIM: path }, { list: ['a'] })).toEqual(refusedFor(path));
  });

  it.each([
    ['this has 1. It may be opaque', () => 'opaque'],
    ['this has 2', (token) => token.slice(0, 60)],
    ['signature does not match', (token) => token.slice(0, -8)],
    ['It is encrypted', () => `${Buffer.from('{"alg":"dir","enc":"A256GCM"}').toString('base64url')}..aaaa.bbbb.cccc`],
  ])('say of a token that is no whole JWT: %s', async (said, spoil) => {
    expect((await outcome(envWith({}), spoil(await ec.sign({})))).said).toContain(said);
  });

  it('map names that have spaces or equals signs', async () => {
    const settings = { JWT_SCOPE_MAP: ' Support Staff = admin , cn=workers=feed,', JWT_DEFAULT_SCOPES: 'read' };
    const scope = ['Support Staff', 'cn=workers', 'write'];
    expect(await given(settings, { scope })).toMatchObject({ scopes: 'read feed admin' });
  });

  it.each([
    ['JWT_DEFAULT_SCOPES', 'read,admin'],
    ['JWT_DEFAULT_SCOPES', 'delegate'],
    ['JWT_DEFAULT_SCOPES', 'feed'],
    ['JWT_SCOPE_MAP', 'admin'],
    ['JWT_SCOPE_MAP', '=admin'],
    ['JWT_SCOPE_MAP', 'a=root'],
    ['JWT_SCOPE_MAP', 'a=read b=admin'],
    ['JWT_SCOPE_MAP', ','],
    ['JWT_REQUIRED_CLAIMS', 'typ='],
    ['JWT_REQUIRED_CLAIMS', 'typ==Bearer'],
    ['JWT_REQUIRED_CLAIMS', 'a!=1 b=2'],
    ['JWT_REQUIRED_CLAIMS', 'sts!="pending"'],
    ['JWT_REQUIRED_CLAIMS', "'sts!=pending'"],
    ['JWT_TENANT', 'a\nb'],
    ['JWKS_KEEP_SECONDS', '119'],
  ])('refuse %s=%s by name', (name, value) => {
    expect(() => readSettings(envWith({ [name]: value }))).toThrow(`SESSIONLOG_${name} must be`);
  });

  it('refuse two sources of the tenant, and a map without a provider', () => {
    expect(() => readSettings(envWith({ JWT_TENANT: 'a', JWT_TENANT_CLAIM: 'b' }))).toThrow('must be unset');
    expect(() => readSettings({ SESSIONLOG_JWT_SCOPE_MAP: 'a=read' })).toThrow('SESSIONLOG_JWKS_URL must be set');
  });
});
