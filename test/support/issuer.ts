import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { SignJWT } from 'jose';

export function newKey(kid: string, alg: 'RS256' | 'ES256' = 'ES256') {
  const { publicKey, privateKey } =
    alg === 'RS256'
      ? generateKeyPairSync('rsa', { modulusLength: 2048 })
      : generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return {
    jwk: { ...publicKey.export({ format: 'jwk' }), kid, use: 'sig' },
    /** Valid for ten minutes, unless the claims say otherwise. */
    sign(claims: object) {
      const iat = Math.floor(Date.now() / 1000);
      return new SignJWT({ iat, exp: iat + 600, ...claims }).setProtectedHeader({ alg, kid }).sign(privateKey);
    },
  };
}

/** Publishes keys on loopback. While `fault` is set, that answers instead. */
export async function startIssuer(...keys: ReturnType<typeof newKey>[]) {
  const server = createServer((request, response) => {
    issuer.fetches += 1;
    if (issuer.fault) issuer.fault(request, response);
    else response.end(JSON.stringify({ keys: issuer.keys.map(({ jwk }) => jwk) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/jwks`,
    keys,
    fetches: 0,
    fault: null as RequestListener | null,
    stop: () => server.close().closeAllConnections(),
  };
  return issuer;
}

/** The settings under each provider's heading in docs/identity.md, with the keys at `jwksUrl`. */
export function recipes(jwksUrl: string): Record<string, Record<string, string>> {
  const page = readFileSync(join(__dirname, '../../docs/identity.md'), 'utf8');
  const found = page.split(/^## /m).flatMap((section) => {
    const settings = [...section.matchAll(/^(SESSIONLOG_\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]);
    const env = { ...Object.fromEntries(settings), SESSIONLOG_JWKS_URL: jwksUrl };
    return settings.length > 0 ? [[section.split('\n')[0], env]] : [];
  });
  return Object.fromEntries(found);
}
