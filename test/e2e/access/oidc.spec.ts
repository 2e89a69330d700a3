import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, exportSPKI, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { eventually, newTenant, startStack, type PrivateStack } from '../../support';
import { ok, refusal, sessionPath, Tenant, User } from '../../support/api';

const ISSUER = 'https://issuer.example';
const TENANT_CLAIM = 'https://claims.example/org';
const tenant = newTenant();

async function newKey(kid: string, alg = 'RS256') {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  return { header: { alg, kid }, publicKey, privateKey, jwk: { ...(await exportJWK(publicKey)), kid, alg } };
}

let stack: PrivateStack;
let key: Awaited<ReturnType<typeof newKey>>;
let published: object[] | null;
const issuer = createServer((_, response) =>
  response.writeHead(published ? 200 : 500).end(JSON.stringify({ keys: published })),
);

beforeAll(async () => {
  key = await newKey('first');
  published = [key.jwk];
  await once(issuer.listen(0, '127.0.0.1'), 'listening');
  const env = {
    SESSIONLOG_JWKS_URL: `http://127.0.0.1:${(issuer.address() as AddressInfo).port}/jwks`,
    SESSIONLOG_JWT_ISSUER: ISSUER,
    SESSIONLOG_JWT_AUDIENCE: 'sessionlog',
    SESSIONLOG_JWT_TENANT_CLAIM: TENANT_CLAIM,
    SESSIONLOG_JWT_SCOPE_CLAIM: 'scp',
  };
  stack = await startStack({ env });
});
afterAll(async () => {
  await stack.stop();
  issuer.close().closeAllConnections();
});

const now = () => Math.floor(Date.now() / 1000);
const claimsWith = (changes = {}) => ({
  iss: ISSUER,
  aud: 'sessionlog',
  sub: 'auth0|42',
  [TENANT_CLAIM]: tenant,
  scp: 'openid read write',
  iat: now(),
  exp: now() + 600,
  ...changes,
});
const holder = async (changes = {}, { header, privateKey } = key) =>
  new User(stack, await new SignJWT(claimsWith(changes)).setProtectedHeader(header).sign(privateKey));
const statusOf = async (user: User | Promise<User>) => (await (await user).read('main')).status;

describe("a provider's token", () => {
  it('reaches the same sessions as a built-in one, over HTTP, streams and NATS', async () => {
    const user = await holder();
    await ok(user.append('main', ['a']));
    expect(await (await new Tenant(stack, tenant).user('auth0|42')).data('main')).toEqual(['a']);
    expect((await (await user.tail('main')).until('event')).data).toBe('a');
    expect((await user.nats('session.get', { ref: 'main' })).data.principal).toBe('auth0|42');
  });

  it('takes its scopes from the named claim, as a string or an array', async () => {
    expect(await statusOf(holder({ scp: ['profile', 'read'], aud: ['other', 'sessionlog'] }))).toBe(200);
    expect(await statusOf(holder({ scp: 'readwrite' }))).toBe(403);
    expect(await statusOf(holder({ scp: undefined, scope: 'read' }))).toBe(403);
  });

  it('does not get feed from a scope of that name', async () => {
    expect((await (await holder({ scp: 'read feed' })).get('/v1/feed')).status).toBe(403);
  });

  it('gets admin from one, as the log says at the start', () =>
    eventually(() => stack.output().includes('SESSIONLOG_JWT_SCOPE_MAP is not set')));

  it('makes read tokens, which are revoked with it', async () => {
    const user = await holder({ sub: 'leaver' });
    await ok(user.append('main', ['a']));
    const reader = new User(stack, (await ok(user.post(sessionPath('main', '/read-tokens')))).token);
    expect(await statusOf(reader)).toBe(200);

    await ok((await holder({ scp: 'admin' })).post('/v1/admin/tokens/revoke', { principal: 'leaver' }));
    expect([await statusOf(user), await statusOf(reader)]).toEqual([401, 401]);
  });

  it.each([
    ['iss', { iss: 'https://other.example' }],
    ['iss', { iss: undefined }],
    ['aud', { aud: 'other' }],
    ['aud', { aud: undefined }],
    ['sub', { sub: undefined }],
    ['sub', { sub: 'a\nb' }],
    [TENANT_CLAIM, { [TENANT_CLAIM]: undefined, tenant }],
    [TENANT_CLAIM, { [TENANT_CLAIM]: [tenant, 'other'] }],
    ['iat', { iat: undefined }],
    ['exp', { exp: undefined }],
    ['expired', { exp: 1000 }],
    ['nbf', { nbf: 2 ** 40 }],
  ])('is refused for %s (%#)', async (cause, changes) => {
    const problem = await refusal((await holder(changes)).read('main'));
    expect(problem).toMatchObject({ code: 'UNAUTHENTICATED', detail: expect.stringContaining(cause) });
  });

  it('is refused with alg: none', async () => {
    expect(await statusOf(new User(stack, new UnsecuredJWT(claimsWith()).encode()))).toBe(401);
  });

  it('is refused as an HMAC made with the public key', async () => {
    const privateKey = Buffer.from(await exportSPKI(key.publicKey));
    expect(await statusOf(holder({}, { ...key, header: { alg: 'HS256', kid: 'first' }, privateKey }))).toBe(401);
  });

  it("is refused when another key has signed it under a published key's id", async () => {
    expect(await statusOf(holder({}, await newKey('first')))).toBe(401);
  });
});

describe("the provider's keys", () => {
  it('rotate without a restart', async () => {
    const second = await newKey('second', 'ES256');
    expect(await statusOf(holder({}, second))).toBe(401);

    published = [second.jwk];
    await eventually(async () => (await statusOf(holder({}, second))) === 200);
    expect(await statusOf(holder({ jti: 'after the rotation' }))).toBe(401);
  });

  it('when they cannot be fetched, make a token unknown, not wrong', async () => {
    const third = await newKey('third', 'EdDSA');
    const user = await holder({}, third);
    published = null;
    await eventually(async () => (await statusOf(user)) === 503);
    expect(await statusOf(new Tenant(stack).user())).toBe(200);

    published = [third.jwk];
    await eventually(async () => (await statusOf(user)) === 200);
  });
});
