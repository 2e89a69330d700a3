import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nkeys } from 'nats';
import { tempDir } from './scratch';

export function fileWith(content: string | Buffer): string {
  const file = join(tempDir(), 'file');
  writeFileSync(file, content);
  return file;
}

/** A private CA. `names` are a certificate's subjectAltName. */
export function newAuthority() {
  const folder = tempDir();
  const make = (name: string, ...args: string[]) => {
    const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
    const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', key];
    execFileSync('openssl', ['req', '-x509', ...newKey, '-subj', `/CN=${name}`, '-out', cert, ...args], {
      stdio: 'pipe',
    });
    return { cert, key };
  };
  const ca = make(randomUUID());
  const signed = ['-CA', ca.cert, '-CAkey', ca.key, '-addext', 'basicConstraints=CA:FALSE'];
  const issue = (names = 'IP:127.0.0.1') => make(randomUUID(), ...signed, '-addext', `subjectAltName=${names}`);
  return {
    file: ca.cert,
    issue,
    /** The `tls` block of a nats-server. */
    tls(more = '', names?: string) {
      const { cert, key } = issue(names);
      return `tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${ca.cert}", timeout: 10\n${more} }`;
    },
  };
}

export const seedOf = (pair) => Buffer.from(pair.getSeed()).toString();

const encoded = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');

function jwtOf(subject, issuer, nats: object, claims = {}): string {
  const body = { jti: randomUUID(), iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), ...claims };
  const signed = `${encoded({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encoded({ ...body, nats: { ...nats, version: 2 } })}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

const UNLIMITED = { subs: -1, data: -1, payload: -1 };

/** Operator mode, as managed services run it, with one account. `limits` are those of the account's JWT. */
export function newOperator(limits: object = { mem_storage: -1, disk_storage: -1 }) {
  const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
  const preloaded = (pair, more = {}) =>
    `${pair.getPublicKey()}: "${jwtOf(pair, operator, { type: 'account', limits: { ...UNLIMITED, conn: -1, ...more } })}"`;
  return {
    config: `operator: "${jwtOf(operator, operator, { type: 'operator' })}"
      system_account: ${system.getPublicKey()}
      resolver: MEMORY
      resolver_preload { ${preloaded(system)}, ${preloaded(account, limits)} }`,

    /** The text of a new user's credentials file. */
    creds({ claims = {}, nats = {} } = {}) {
      const user = nkeys.createUser();
      return `-----BEGIN NATS USER JWT-----
${jwtOf(user, account, { type: 'user', ...UNLIMITED, ...nats }, claims)}
------END NATS USER JWT------

************************* IMPORTANT *************************
Keep this file secret.

-----BEGIN USER NKEY SEED-----
${seedOf(user)}
------END USER NKEY SEED------
`;
    },
  };
}
