import { decodeJwt, SignJWT, UnsecuredJWT } from 'jose';
import { generateKeyring, type Keyring, retireKey, rotateKeyring, secretOf } from './keyring';
import { signToken } from './sign-token';
import { TokenVerifier } from './token-verifier';

const REFUSED = { refusal: { code: 'UNAUTHENTICATED' } };
let keyring: Keyring;
let verifier: TokenVerifier;

beforeEach(() => {
  keyring = generateKeyring();
  verifier = new TokenVerifier({ current: () => keyring }, { keys: null, oidc: null });
});
afterEach(() => jest.restoreAllMocks());

const sign = (changes = {}, keys = keyring) =>
  signToken(keys, { tenant: 'acme', principal: 'alice', scopes: ['read', 'unheard-of'], ttlSeconds: 60, ...changes });

describe('a built-in token', () => {
  it('names its holder, has an id, and loses the scopes that are not known', async () => {
    expect(await verifier.verify(await sign())).toMatchObject({
      tenant: 'acme',
      principal: 'alice',
      scopes: new Set(['read']),
      jti: expect.any(String),
    });
  });

  it('expires without leeway, though it has been verified before', async () => {
    const token = await sign();
    const { expiresAtMs } = await verifier.verify(token);
    jest.spyOn(Date, 'now').mockReturnValue(expiresAtMs - 1);
    await expect(verifier.verify(token)).resolves.toBeDefined();
    jest.spyOn(Date, 'now').mockReturnValue(expiresAtMs);
    await expect(verifier.verify(token)).rejects.toThrow('expired');
  });

  it('outlives a rotation, and not the retirement of its key', async () => {
    const [token, { kid }] = [await sign(), keyring.signing[0]];
    keyring = rotateKeyring(keyring);
    await expect(verifier.verify(token)).resolves.toBeDefined();
    keyring = retireKey(keyring, kid);
    await expect(verifier.verify(token)).rejects.toMatchObject(REFUSED);
    await expect(verifier.verify(await sign())).resolves.toBeDefined();
  });

  it('is refused when it is altered, unsigned, or signed by any other key', async () => {
    const token = await sign();
    const [header, , signature] = token.split('.');
    const claims = { ...decodeJwt(token), scope: 'admin' };
    const [binding] = keyring.binding;
    const forgeries = [
      [header, Buffer.from(JSON.stringify(claims)).toString('base64url'), signature].join('.'),
      token.slice(0, -signature.length),
      new UnsecuredJWT(claims).encode(),
      await sign({}, generateKeyring()),
      await new SignJWT(claims).setProtectedHeader({ alg: 'HS256', kid: binding.kid }).sign(secretOf(binding)),
    ];
    for (const forgery of forgeries) await expect(verifier.verify(forgery)).rejects.toMatchObject(REFUSED);
  });

  it('is not signed for a name that no request could use', async () => {
    await expect(sign({ tenant: 'a\nb' })).rejects.toThrow('tenant');
    await expect(sign({ principal: '' })).rejects.toThrow('principal');
  });
});

it.each([undefined, 7, {}, '', 'a.b.c', '..', 'x'.repeat(20_000)])(
  'what is no token is refused (%#)',
  async (token) => {
    await expect(verifier.verify(token)).rejects.toMatchObject(REFUSED);
  },
);
