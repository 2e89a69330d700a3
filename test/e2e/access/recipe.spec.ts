import { eventually, runCli, startStack, tempDir } from '../../support';
import { ok, refusal, sessionPath, User } from '../../support/api';
import { newKey, recipes, startIssuer } from '../../support/issuer';
import { withOperatorPort } from '../../support/operator';
import { usersClaims } from '../../support/provider-claims';

const key = newKey('first', 'RS256');
const { Entra } = usersClaims;
let issuer, stack, operator;

beforeAll(async () => {
  issuer = await startIssuer(key);
  operator = await withOperatorPort(recipes(issuer.url).Entra);
  stack = await startStack({ env: operator.env });
});
afterAll(async () => {
  await stack.stop();
  issuer.stop();
});

const holder = async (changes = {}, signer = key) => new User(stack, await signer.sign({ ...Entra, ...changes }));
const check = (args: string[], options = {}) =>
  runCli(['check-token', ...args], { dataDir: stack.dataDir, ...options });

it('fetches the keys before any token needs them', () => eventually(() => issuer.fetches > 0));

it("under a recipe a user writes and reads their own sessions, and only a worker's role reaches the feed", async () => {
  const [user, worker] = [await holder(), await holder({ oid: 'worker', roles: ['Sessionlog.Feed'] })];
  await ok(user.append('main', ['a']));
  expect(await user.data('main')).toEqual(['a']);
  for (const denied of [user.get('/v1/feed'), user.get('/v1/admin/sessions'), user.list({ principal: 'worker' })])
    expect(await refusal(denied)).toMatchObject({ code: 'PERMISSION_DENIED' });
  await eventually(async () =>
    expect((await ok(worker.get('/v1/feed', { kind: 'event' }))).changes).toMatchObject([{ principal: Entra.oid }]),
  );
});

describe('check-token', () => {
  it("goes by the running deployment's settings, and knows of a revocation", async () => {
    const { token } = await holder({ uti: 'leaked', exp: 4_102_444_800 });
    const accepted = await check(['-', '--json'], { stdin: `\uFEFFBearer ${token}\r\n` });
    expect(accepted).toMatchObject({ code: 0, stderr: '' });
    expect(JSON.parse(accepted.stdout)).toEqual({
      tenant: Entra.tid,
      principal: Entra.oid,
      scopes: ['read', 'write'],
      id: 'leaked',
      expires_at: '2100-01-01T00:00:00.000Z',
      reads_only: null,
    });

    await ok((await holder({ roles: ['Sessionlog.Admin'] })).post('/v1/admin/tokens/revoke', { jti: 'leaked' }));
    expect(await check([token])).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('revoked') });
  });

  it('tries other settings beside it, and says what it has not checked and what is unsafe', async () => {
    const { code, stdout, stderr } = await check([await key.sign(usersClaims.Cognito)], {
      env: { ...recipes(issuer.url).Cognito, SESSIONLOG_JWT_SCOPE_MAP: '' },
    });
    expect(code).toBe(0);
    expect(stdout).toMatch(/^tenant +acme\nprincipal +5f0c\S+\nscopes +read write\n/);
    expect(stderr).toContain('whether the token is revoked');
    expect(stderr).toMatch(/SCOPE_MAP is not set.*"cognito:groups"/);
  });

  it('needs no deployment, and names the claim, its value and the setting, which the API keeps to itself', async () => {
    const user = await holder({ aud: 'graph\u009b' });
    expect(await check([user.token], { dataDir: tempDir(), env: recipes(issuer.url).Entra })).toEqual({
      code: 1,
      stdout: '',
      stderr:
        'sessionlog: The token\'s "aud" claim is missing or not accepted. ' +
        `It is "graph\\u009b", and must be "${Entra.aud}" (SESSIONLOG_JWT_AUDIENCE).\n`,
    });
    expect(JSON.stringify(await refusal(user.list()))).not.toContain(Entra.aud);
  });

  it('takes a read token', async () => {
    const user = await holder();
    await ok(user.append('a/b', ['a']));
    const { token } = await ok(user.post(sessionPath('a/b', '/read-tokens')));
    expect(await check([token])).toMatchObject({ code: 0, stderr: '', stdout: expect.stringContaining('session a/b') });
  });
});

it('a provider that is down is logged and counted, and locks out nobody whose key is known', async () => {
  await ok((await holder()).list());
  issuer.fault = (_, response) => response.writeHead(503).end();
  const unknown = await holder({}, newKey('second'));
  await eventually(async () => (await unknown.list()).status === 503);

  await ok((await holder({ uti: 'during the outage' })).append('main', ['b']));
  expect(await operator.metric('sessionlog_key_fetch_failures_total')).toBeGreaterThan(0);
  await eventually(() => /keys cannot be fetched/.test(stack.output()) && /status 503/.test(stack.output()));
});
