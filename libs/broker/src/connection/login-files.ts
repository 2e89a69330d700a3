import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { decodeJwt } from 'jose';
import { type Authenticator, jwtAuthenticator, nkeyAuthenticator, nkeys } from 'nats';
import { Misconfigured } from '#domain';

const USER_SEED = /\bSU[A-Z2-7]{56}\b/;
const JWT = /\beyJ[\w-]+\.[\w-]+\.[\w-]+/;
const CERTIFICATES = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The file that a setting names. No message repeats its text, or its name, in whose place a secret may have been put. */
class LoginFile {
  readonly text: string;

  constructor(
    private readonly setting: string,
    path: string,
  ) {
    try {
      this.text = new TextDecoder().decode(readFileSync(path));
    } catch (error) {
      const [, why = 'it is no path'] = getSystemErrorMap().get((error as { errno?: number }).errno ?? 0) ?? [];
      throw this.fault(`cannot be read: ${why}`);
    }
    if (this.text.includes('\0')) throw this.fault('is binary or UTF-16. Save it as UTF-8 text');
  }

  parse<T>(lacks: string, read: (text: string) => T | null | undefined): T {
    let found;
    try {
      found = read(this.text);
    } catch {
      // The parser's own message may quote the file.
    }
    if (found === null || found === undefined) throw this.fault(lacks);
    return found;
  }

  fault(what: string): Misconfigured {
    return new Misconfigured(`The file of SESSIONLOG_NATS_${this.setting}_FILE ${what}.`);
  }
}

function userKeyIn(file: LoginFile): { seed: Buffer; publicKey: string } {
  return file.parse("has no user's NKey seed, which is 58 characters that begin with SU", (text) => {
    const seed = Buffer.from(USER_SEED.exec(text)?.[0] ?? '');
    return {
      seed,
      publicKey: (nkeys as { fromSeed(seed: Buffer): { getPublicKey(): string } }).fromSeed(seed).getPublicKey(),
    };
  });
}

export function readNkey(path: string): Authenticator {
  const file = new LoginFile('NKEY', path);
  if (JWT.test(file.text)) throw file.fault('is a credentials file. Name it in SESSIONLOG_NATS_CREDS_FILE');
  return nkeyAuthenticator(userKeyIn(file).seed);
}

/** The client's own reader takes neither CRLF nor a last line without its end. */
export function readCreds(path: string): Authenticator {
  const file = new LoginFile('CREDS', path);
  const jwt = JWT.exec(file.text)?.[0] ?? '';
  const { sub, exp } = file.parse('has no JWT. A seed alone goes in SESSIONLOG_NATS_NKEY_FILE', () => decodeJwt(jwt));
  const { seed, publicKey } = userKeyIn(file);
  if (sub !== publicKey) throw file.fault("has one user's JWT and another's seed");
  if (exp && exp * 1000 <= Date.now()) throw file.fault(`expired at ${new Date(exp * 1000).toISOString()}`);
  return jwtAuthenticator(jwt, seed);
}

function certificatesIn(file: LoginFile): X509Certificate[] {
  return file.parse('has no certificate in PEM format, or a damaged one', (text) =>
    text.match(CERTIFICATES)?.map((pem) => new X509Certificate(pem)),
  );
}

export function readAuthorities(path: string): { ca: string } {
  return { ca: certificatesIn(new LoginFile('CA', path)).join('') };
}

export function readClientCertificate(certPath: string, keyPath: string): { cert: string; key: string } {
  const [certFile, keyFile] = [new LoginFile('CERT', certPath), new LoginFile('KEY', keyPath)];
  const chain = certificatesIn(certFile);
  const [own] = chain as [X509Certificate];
  const expiry = new Date(own.validTo);
  if (expiry.getTime() <= Date.now()) throw certFile.fault(`expired at ${expiry.toISOString()}`);

  if (keyFile.text.includes('ENCRYPTED')) throw keyFile.fault('has a key with a passphrase. Save it without one');
  const key = keyFile.parse('has no private key in PEM format', (text) => createPrivateKey(text));
  if (!own.checkPrivateKey(key))
    throw keyFile.fault('is not the key of the first certificate in SESSIONLOG_NATS_CERT_FILE');
  return { cert: chain.join(''), key: key.export({ type: 'pkcs8', format: 'pem' }).toString() };
}
