import '../../support/fast-nkeys';
import { createPrivateKey } from 'node:crypto';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { nkeys } from 'nats';
import { Misconfigured } from '#domain';
import { eventually, tempDir } from '../../support';
import { fileWith, newAuthority, newOperator, seedOf } from '../../support/nats-logins';
import { closeOwnNats, connectWith, startNats } from '../../support/own-nats';

afterEach(closeOwnNats);

async function expectToConnect(variables) {
  const { bus } = await connectWith(variables);
  bus.subscribe('echo', (data, message) => message.respond(data));
  expect((await bus.request('echo', 'hello')).string()).toBe('hello');
}

/** The message with which the start stops. */
async function refusalOf(variables): Promise<string> {
  const error = await connectWith(variables).catch((error) => error);
  expect(error).toBeInstanceOf(Misconfigured);
  return error.message;
}

/** The message with which a service waits, and a command stops. */
async function complaintOf(variables): Promise<string> {
  const error = await connectWith(variables).catch((error) => error);
  expect(error).not.toBeInstanceOf(Misconfigured);
  return error.message;
}

const textOf = (file: string) => readFileSync(file, 'utf8');
const asPeopleSaveIt = (text: string) =>
  [text, text.trim(), `${text}\n\n`, `\uFEFF${text.replaceAll('\n', '\r\n')}`].map(fileWith);

describe('logging in to NATS', () => {
  it('takes a token, in its setting or in the URL', async () => {
    const { url, address } = await startNats('authorization { token: "s3cret/+" }');
    await expectToConnect({ NATS_URL: url, NATS_TOKEN: 's3cret/+' });
    await expectToConnect({ NATS_URL: `nats://s3cret%2F+@${address}` });
    expect(await complaintOf({ NATS_URL: url, NATS_TOKEN: 'wrong' })).toBe(
      'NATS refused the login of SESSIONLOG_NATS_TOKEN.',
    );
    expect(await complaintOf({ NATS_URL: url })).toMatch(/^NATS demands a login/);
  });

  it('takes a password, and a user who has none', async () => {
    const { address } = await startNats('authorization { users: [{ user: ada, password: "50%" }, { user: bob }] }');
    await expectToConnect({ NATS_URL: `nats://ada:50%25@${address}` });
    await expectToConnect({ NATS_URL: `nats://bob@${address}` });
    expect(await complaintOf({ NATS_URL: `nats://ada:no@${address}` })).toBe(
      'NATS refused the login of SESSIONLOG_NATS_URL.',
    );
    expect(await refusalOf({ NATS_URL: `nats://ada:50%@${address}` })).toMatch(/written as %25/);
    for (const login of ['localhost/token', 'localhost:1#password', 'ada:pass@/word'])
      expect(await refusalOf({ NATS_URL: `nats://${login}@${address}` })).toMatch(/written as %2F, %3F and %23\.$/);
  });

  it('takes an NKey', async () => {
    const user = nkeys.createUser();
    const { url } = await startNats(`authorization { users: [{ nkey: ${user.getPublicKey()} }] }`);
    for (const file of asPeopleSaveIt(`${seedOf(user)}\n${user.getPublicKey()}\n`))
      await expectToConnect({ NATS_URL: url, NATS_NKEY_FILE: file });
    expect(await complaintOf({ NATS_URL: url, NATS_NKEY_FILE: fileWith(seedOf(nkeys.createUser())) })).toBe(
      'NATS refused the login of SESSIONLOG_NATS_NKEY_FILE.',
    );
  });

  it('takes a credentials file', async () => {
    const operator = newOperator();
    const { url } = await startNats(operator.config);
    for (const file of asPeopleSaveIt(operator.creds()))
      await expectToConnect({ NATS_URL: url, NATS_CREDS_FILE: file });
    expect(await complaintOf({ NATS_URL: url, NATS_CREDS_FILE: fileWith(newOperator().creds()) })).toBe(
      'NATS refused the login of SESSIONLOG_NATS_CREDS_FILE.',
    );
  });

  it('points at the limit on connections, and keeps trying', async () => {
    const { url } = await startNats(
      'accounts { A { limits { max_connections: 1 }, users: [{ user: a, password: a }] } }\nno_auth_user: a',
    );
    await expectToConnect({ NATS_URL: url });
    expect(await complaintOf({ NATS_URL: url })).toContain('max_connections');
  });

  it('outlasts a login that is refused for a while, and reports one loss', async () => {
    const taking = (token: string) => `authorization { token: ${token} }`;
    const server = await startNats(taking('ours'));
    const { bus, warnings } = await connectWith({ NATS_URL: server.url, NATS_TOKEN: 'ours' });
    const statuses = bus.connection.status();
    await server.reload(taking('another'));
    let losses = 0;
    for await (const { type } of statuses) if (type === 'disconnect' && ++losses === 3) break;
    await server.reload(taking('ours'));
    await eventually(() => bus.connected);
    expect(warnings).toContain('NATS refused the login');
    expect(warnings.filter((warning) => warning.endsWith(' to NATS'))).toEqual([
      'Lost the connection to NATS',
      'Reconnected to NATS',
    ]);
  });

  it('reconnects with renewed files, and with the last good ones while they are broken', async () => {
    const [first, second] = [0, 1].map(() => {
      const [operator, ca] = [newOperator(), newAuthority()];
      const { cert, key } = ca.issue();
      const files = { CREDS: fileWith(operator.creds()), CA: fileWith(textOf(ca.file)), CERT: cert, KEY: key };
      return { files, config: `${operator.config}\n${ca.tls('verify: true')}` };
    });
    const server = await startNats(first.config);
    const named = Object.entries(first.files).map(([name, file]) => [`NATS_${name}_FILE`, file]);
    const { bus, warnings } = await connectWith({ NATS_URL: server.url, ...Object.fromEntries(named) });

    for (const file of Object.values(first.files)) writeFileSync(file, '');
    await server.restart();
    await eventually(() => bus.connectionEpoch >= 2 && bus.connected);
    expect(warnings.filter((warning) => warning.endsWith('Its earlier content is used.'))).toHaveLength(3);

    const { connectionEpoch } = bus;
    for (const [name, file] of Object.entries(first.files)) copyFileSync(second.files[name], file);
    await server.restart(second.config);
    await eventually(() => bus.connectionEpoch > connectionEpoch && bus.connected);
  });
});

describe('TLS to NATS', () => {
  const ca = newAuthority();
  const client = ca.issue('email:services@example.com');
  const withCertificate = { NATS_CA_FILE: ca.file, NATS_CERT_FILE: client.cert, NATS_KEY_FILE: client.key };

  it('trusts a private CA, also among others in one file, and no other', async () => {
    const { address } = await startNats(ca.tls());
    const [NATS_URL, other] = [`tls://${address}`, newAuthority().file];
    for (const file of asPeopleSaveIt(textOf(other) + textOf(ca.file)))
      await expectToConnect({ NATS_URL, NATS_CA_FILE: file });
    expect(await refusalOf({ NATS_URL })).toMatch(/unknown authority. Name it in SESSIONLOG_NATS_CA_FILE/);
    expect(await refusalOf({ NATS_URL, NATS_CA_FILE: other })).toMatch(/SESSIONLOG_NATS_CA_FILE does not have it/);
  });

  it("refuses another host's certificate", async () => {
    const { url } = await startNats(ca.tls('', 'DNS:nats.example.com,IP:192.0.2.1'));
    expect(await refusalOf({ NATS_URL: url, NATS_CA_FILE: ca.file })).toMatch(/not for the host .* 127\.0\.0\.1/);
  });

  it('never goes without once a CA is named', async () => {
    const { url } = await startNats('');
    expect(await refusalOf({ NATS_URL: url, NATS_CA_FILE: ca.file })).toMatch(/ask for TLS, which NATS does not offer/);
  });

  it('logs in with a client certificate alone, whose file may have the key too', async () => {
    const users = 'authorization { users: [{ user: "services@example.com" }] }';
    const { url: NATS_URL } = await startNats(`${ca.tls('verify_and_map: true')}\n${users}`);
    await expectToConnect({ NATS_URL, ...withCertificate });
    for (const both of asPeopleSaveIt(textOf(client.key) + textOf(client.cert)))
      await expectToConnect({ NATS_URL, NATS_CA_FILE: ca.file, NATS_CERT_FILE: both, NATS_KEY_FILE: both });

    const showing = ({ cert, key }) => ({ NATS_URL, NATS_CA_FILE: ca.file, NATS_CERT_FILE: cert, NATS_KEY_FILE: key });
    expect(await complaintOf(showing(ca.issue('email:other@example.com')))).toBe(
      'NATS refused the login of SESSIONLOG_NATS_CERT_FILE.',
    );
    expect(
      await Promise.all([refusalOf(showing(newAuthority().issue())), refusalOf({ NATS_URL, NATS_CA_FILE: ca.file })]),
    ).toEqual([
      expect.stringMatching(/^NATS refused the certificate of SESSIONLOG_NATS_CERT_FILE/),
      expect.stringMatching(/^NATS demands a client certificate/),
    ]);
  });

  it('shakes hands first where it is told to', async () => {
    const { url } = await startNats(ca.tls('verify: true, handshake_first: true'));
    await expectToConnect({ NATS_URL: url, ...withCertificate, NATS_TLS_FIRST: true });
    await expect(connectWith({ NATS_URL: url, ...withCertificate })).rejects.toThrow(
      /set SESSIONLOG_NATS_TLS_FIRST=true/,
    );
    const plain = await startNats(ca.tls());
    expect(await refusalOf({ NATS_URL: plain.url, ...withCertificate, NATS_TLS_FIRST: true })).toMatch(
      /Unset SESSIONLOG_NATS_TLS_FIRST/,
    );
  });

  it('names the setting whose file is wrong, and repeats nothing of it', async () => {
    const { url } = await startNats('');
    const [operator, seed] = [newOperator(), seedOf(nkeys.createUser())];
    const creds = operator.creds();
    const locked = createPrivateKey(textOf(client.key)).export({
      type: 'pkcs8',
      format: 'pem',
      cipher: 'aes-128-cbc',
      passphrase: 'p',
    });
    const mistyped = seed.slice(0, 10) + (seed[10] === 'A' ? 'B' : 'A') + seed.slice(11);
    const cases = [
      ['CREDS', `${tempDir()}/missing`, 'cannot be read: no such file or directory'],
      ['CREDS', tempDir(), 'cannot be read: illegal operation on a directory'],
      ['CREDS', creds, 'cannot be read'],
      ['CREDS', fileWith(''), 'has no JWT'],
      ['CREDS', fileWith(seed), 'has no JWT. A seed alone goes in SESSIONLOG_NATS_NKEY_FILE'],
      ['CREDS', fileWith(creds.slice(0, -60)), "has no user's NKey seed"],
      ['CREDS', fileWith(creds.replace(/^SU.*/m, seed)), "has one user's JWT and another's seed"],
      ['CREDS', fileWith(operator.creds({ claims: { exp: 86_400 } })), 'expired at 1970-01-02T00:00:00.000Z'],
      ['CREDS', fileWith(Buffer.from(`\uFEFF${creds}`, 'utf16le')), 'is binary or UTF-16'],
      ['NKEY', seed, 'cannot be read'],
      ['NKEY', fileWith(creds), 'is a credentials file'],
      ['NKEY', fileWith(mistyped), "has no user's NKey seed"],
      ['NKEY', fileWith(seedOf(nkeys.createAccount())), "has no user's NKey seed"],
      ['CA', client.key, 'has no certificate in PEM format'],
      ['CA', fileWith(textOf(ca.file).replace(/\n.*/, '')), 'has no certificate in PEM format, or a damaged one'],
      ['CERT', client.key, 'has no certificate in PEM format'],
      ['KEY', client.cert, 'has no private key in PEM format'],
      ['KEY', fileWith(locked), 'has a key with a passphrase'],
      ['KEY', ca.issue().key, 'is not the key of the first certificate'],
    ];
    for (const [name, file, fault] of cases) {
      const message = await refusalOf({ NATS_URL: url, ...withCertificate, [`NATS_${name}_FILE`]: file });
      expect(message).toContain(`The file of SESSIONLOG_NATS_${name}_FILE ${fault}`);
      expect(message).not.toMatch(/[A-Za-z0-9]{20}/);
    }
  });
});
