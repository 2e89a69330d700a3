import '../../support/fast-nkeys';
import { randomBytes } from 'node:crypto';
import { join, relative } from 'node:path';
import { generateKeyring } from '#auth';
import { AUDIT_STREAM, BLOB_STREAM, buckets, STAND_IN_STREAM, Stream } from '#broker';
import { eventually, runCli, startCli, startStack, tempDir } from '../../support';
import { ok, refusal, sessionPath, Tenant } from '../../support/api';
import { fileWith, newAuthority, newOperator } from '../../support/nats-logins';
import { closeOwnNats, connectWith, startNats, withPrefix } from '../../support/own-nats';
import { newDataDir } from '../../support/servers';
import { attach, download, MIB, upload } from '../blobs/shorthand';

jest.setTimeout(300_000);

/** As strict as a managed service: TLS with client certificates, operator mode, and a tier with tight limits. */
async function startManagedNats() {
  const R1 = { disk_storage: 40 * MIB, mem_storage: 48 * MIB, streams: 10, consumer: 5, max_bytes_required: true };
  const [operator, ca] = [newOperator({ subs: 210, tiered_limits: { R1 } }), newAuthority()];
  const { address } = await startNats(`${operator.config}\n${ca.tls('verify: true')}`);
  const { cert, key } = ca.issue();
  return {
    NATS_URL: `tls://${address}`,
    // `up` must hand this on to commands that run in other folders.
    NATS_CREDS_FILE: relative(process.cwd(), fileWith(operator.creds())),
    NATS_CA_FILE: ca.file,
    NATS_CERT_FILE: cert,
    NATS_KEY_FILE: key,
    DRAFTS_MAX_BYTES: MIB,
  };
}

describe('a deployment on a managed NATS', () => {
  let stack, streams, alice, admin;
  const cli = (...args) => runCli(args, { dataDir: stack.dataDir, cwd: tempDir() });
  const stateOf = async (name) => (await streams.info(name)).state;

  beforeAll(async () => {
    const variables = await startManagedNats();
    stack = await startStack({ env: withPrefix({ ...variables, SWEEP_SECONDS: 1 }) });
    ({ streams } = await (await connectWith(variables)).bus.connection.jetstreamManager());
    const tenant = new Tenant(stack);
    [alice, admin] = await Promise.all([tenant.user(), tenant.admin()]);
  });
  afterAll(async () => {
    await stack?.stop();
    await closeOwnNats();
  });

  it('stores events, drafts and blobs, and streams them', async () => {
    const tail = await alice.tail('main', { draft: true });
    const blob = await attach(alice, 'pixels');
    const { lease } = await ok(alice.post(sessionPath('main', '/lease'), { holder: 'runner' }));
    await ok(alice.post(sessionPath('main', '/draft'), { lease, first_index: 0, chunks: ['He'] }));
    expect(await tail.until('draft')).toMatchObject({ chunks: ['He'] });
    expect(tail.events).toMatchObject([{ blobs: [blob] }]);
    expect(await download(alice, blob)).toBe(blob);
    tail.close();
  });

  it('stops uploads short of their stream size, names it, and goes on with all else', async () => {
    const full = await eventually(async () => refusal(upload(alice, randomBytes(MIB), 'files')), { everyMs: 0 });
    expect(full).toMatchObject({
      status: 503,
      detail: expect.stringMatching(/blobs is full.*SESSIONLOG_NATS_MAX_BYTES/),
    });
    expect(await ok(alice.get('/readyz'))).toMatchObject({ problems: [expect.stringMatching(/blobs is full/)] });
    await ok(alice.append('files', ['one']));
    await ok(alice.erase('files'));
    await eventually(() => ok(upload(alice, randomBytes(MIB), 'other')));
  });

  it('revokes, changes a policy and redacts while their streams are at their very size', async () => {
    const protect = async (round: number) => {
      const { first_seq } = await ok(alice.append('secrets', ['secret', 'kept']));
      await ok(admin.post('/v1/admin/tokens/revoke', { principal: `mallory ${round}` }));
      await ok((await new Tenant(stack).admin()).put('/v1/admin/policy', { max_sessions_per_principal: 50 }));
      await ok(alice.post(sessionPath('secrets', '/redact'), { seqs: [first_seq] }));
      await eventually(async () => (await stateOf(STAND_IN_STREAM)).messages === round);
    };
    await protect(1);
    for (const name of [AUDIT_STREAM, STAND_IN_STREAM, `KV_${buckets.revocations}`, `KV_${buckets.policies}`])
      await streams.update(name, { max_bytes: (await stateOf(name)).bytes + 1 });
    await eventually(async () =>
      expect((await refusal(admin.get('/v1/admin/policy'))).detail).toMatch(/audit trail is full/),
    );
    await protect(2);
  });

  it('is reached by the commands, and restored into another such account', async () => {
    const folder = join(tempDir(), 'backup');
    expect(await cli('backup', folder)).toMatchObject({ code: 0 });
    await stack.stop();

    const variables = await startManagedNats();
    const options = { dataDir: await newDataDir(), env: withPrefix(variables) };
    expect(await runCli(['restore', folder], options)).toMatchObject({ code: 0 });
    const verified = await runCli(['verify', '--json'], options);
    expect([verified.code, JSON.parse(verified.stdout)]).toMatchObject([0, { sessions: 3 }]);
    const { bus } = await connectWith(variables);
    expect((await new Stream(bus, STAND_IN_STREAM, false).info()).state.messages).toBe(2);
    expect(await new Stream(bus, BLOB_STREAM, false).countSubjects('>')).toBeGreaterThan(0);
  });
});

describe('a service at its start', () => {
  const serve = (variables) =>
    startCli(['serve', 'gateway'], {
      env: withPrefix({ ...variables, PORT: 0, KEYS: JSON.stringify(generateKeyring()) }),
    });
  afterEach(closeOwnNats);

  it('ends with the setting whose file cannot be read', async () => {
    const { url } = await startNats('');
    expect(await serve({ NATS_URL: url, NATS_NKEY_FILE: join(tempDir(), 'missing') }).exited).toMatchObject({
      code: 1,
      stderr: 'sessionlog: The file of SESSIONLOG_NATS_NKEY_FILE cannot be read: no such file or directory.\n',
    });
  });

  it('warns of too little memory for drafts', async () => {
    const gateway = serve({ ...(await startManagedNats()), DRAFTS_MAX_BYTES: 49 * MIB });
    await gateway.printed(/is ready/);
    expect((await gateway.stop()).stderr).toMatch(
      /Drafts will be refused. The tier R1 .* 48 MiB of memory \(max_memory\). Drafts need 49 MiB/,
    );
  });
});
