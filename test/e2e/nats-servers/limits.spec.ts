import '../../support/fast-nkeys';
import {
  AUDIT_STREAM,
  BLOB_STREAM,
  logStreamName,
  provision,
  provisionDrafts,
  readAll,
  setAuditTtl,
  Stream,
  whyNoDrafts,
} from '#broker';
import { Misconfigured } from '#domain';
import { checkSubscriptions } from '../../../libs/broker/src/provisioning/check-server';
import { fileWith, newOperator } from '../../support/nats-logins';
import { closeOwnNats, connectWith, startNats } from '../../support/own-nats';

afterEach(closeOwnNats);

const MIB = 2 ** 20;
const LOG = logStreamName(0);
const REQUIRED = 'max_bytes_required: true';

const account = (jetstream: string, more = '') =>
  `accounts { A { ${jetstream && `jetstream { ${jetstream} }`}\n${more}\nusers: [{ user: a, password: a }] } }\nno_auth_user: a`;

async function start(server, variables = {}) {
  const { bus, settings } = await connectWith({ NATS_URL: server.url, ...variables });
  await provision(bus, settings, settings.shards ?? 1);
  return { bus, settings };
}

async function refusalOf(server, variables = {}): Promise<string> {
  const error = await start(server, variables).catch((error) => error);
  expect(error).toBeInstanceOf(Misconfigured);
  return error.message;
}

async function streamsOf(server, variables = {}) {
  const { bus } = await connectWith({ NATS_URL: server.url, ...variables });
  return (await bus.connection.jetstreamManager()).streams;
}

async function sizesOf(server, variables?): Promise<Record<string, number>> {
  const all = await (await streamsOf(server, variables)).list().next();
  return Object.fromEntries(all.map(({ config }) => [config.name, config.max_bytes]));
}

const totalMib = (sizes) => Math.round(Object.values<number>(sizes).reduce((sum, size) => sum + size) / MIB);

describe('an account that demands max_bytes', () => {
  it('has its storage divided among all streams, beside those of others, and keeps that at the next start', async () => {
    const server = await startNats(account(`${REQUIRED}, max_file: 300MB`));
    await (await streamsOf(server)).add({ name: 'OTHER', max_bytes: 100 * MIB });
    const old = await connectWith({ NATS_URL: server.url });
    await old.bus.connection.flush();
    old.bus.connection.info.version = '2.9.10';
    await expect(provision(old.bus, old.settings, 1)).rejects.toThrow(/may drop old messages.* Use 2.10.27 or later/);
    expect(Object.keys(await sizesOf(server))).toEqual(['OTHER']);

    await Promise.all([0, 1, 2].map(() => start(server, { SHARDS: 2 })));
    const { OTHER, ...sizes } = await sizesOf(server);
    expect(Object.keys(sizes)).toHaveLength(10);
    expect(sizes).toMatchObject({ [LOG]: 50 * MIB, [BLOB_STREAM]: 50 * MIB, [AUDIT_STREAM]: 20 * MIB });
    expect(totalMib(sizes)).toBe(190);

    await server.restart(account(`${REQUIRED}, max_file: 500MB`));
    await start(server);
    expect(await sizesOf(server)).toEqual({ OTHER, ...sizes });
    await start(server, { NATS_MAX_BYTES: 400 * MIB });
    expect(await sizesOf(server)).toMatchObject({ [LOG]: 100 * MIB, [AUDIT_STREAM]: 40 * MIB });
    await start(server, { NATS_MAX_BYTES: 100 * MIB });
    expect(await sizesOf(server)).toMatchObject({ [LOG]: 100 * MIB, [AUDIT_STREAM]: 40 * MIB });
  });

  it('grows a full stream into the free storage, drops nothing, and then says what to raise', async () => {
    const { bus } = await start(await startNats(account(`${REQUIRED}, max_file: 32MB`)));
    const audit = new Stream(bus, AUDIT_STREAM, false);
    const write = () => audit.force('sessionlog.audit.a', Buffer.alloc(MIB));
    for (let count = 0; count < 4; count++) await write();
    await expect(write()).rejects.toThrow(`${AUDIT_STREAM} is full, and cannot grow. Raise the storage limit`);
    expect((await audit.info()).state.messages).toBe(4);
  });

  it('grows it for each write that finds it full at the same time, in one process or in several, and drops nothing', async () => {
    const server = await startNats(account(`${REQUIRED}, max_file: 1GB`));
    const processes = [];
    for (let count = 0; count < 4; count++) {
      const { bus } = await start(server, { NATS_MAX_BYTES: 32 * MIB });
      processes.push(new Stream(bus, AUDIT_STREAM, false));
    }
    const writes = async (audit: Stream, bytes: number) => {
      for (let count = 0; count < 10; count++) await audit.force('sessionlog.audit.a', Buffer.alloc(bytes));
    };
    await Promise.all([...processes, ...processes].map((audit, index) => writes(audit, MIB >> (index % 3))));
    expect((await processes[0].info()).state).toMatchObject({ first_seq: 1, messages: 80, consumer_count: 0 });
  });

  it('grows it also where the account has no consumer to spare', async () => {
    const { bus } = await start(await startNats(account(`${REQUIRED}, max_file: 64MB, max_consumers: 5`)), {
      NATS_MAX_BYTES: 32 * MIB,
    });
    const { consumers } = await bus.connection.jetstreamManager();
    for (const name of 'abcde') await consumers.add(AUDIT_STREAM, { name, ack_policy: 'none' as never });
    const audit = new Stream(bus, AUDIT_STREAM, false);
    for (let count = 0; count < 4; count++) await audit.force('sessionlog.audit.a', Buffer.alloc(MIB));
    expect((await audit.info()).state.messages).toBe(4);
  });

  it.each([
    ['no limit', '', {}, { [LOG]: 2048 * MIB, [BLOB_STREAM]: 1024 * MIB }],
    ['blobs in S3', 'max_file: 200MB', { S3_BUCKET: 'blobs' }, { [LOG]: 149 * MIB, [BLOB_STREAM]: MIB }],
    [
      'a size for shards',
      'max_file: 200MB',
      { LOG_MAX_BYTES: 145 * MIB },
      { [LOG]: 145 * MIB, [BLOB_STREAM]: 25 * MIB },
    ],
    ['a limit for each stream', 'disk_max_stream_bytes: 100MB', {}, { [LOG]: 90 * MIB, [BLOB_STREAM]: 90 * MIB }],
  ])('sizes the streams with %s', async (_, limits, variables, expected) => {
    const server = await startNats(account(`${REQUIRED}\n${limits}`), 'max_file_store: 10GB');
    await start(server, variables);
    const sizes = await sizesOf(server);
    for (const [name, size] of Object.entries(expected)) expect(sizes[name] / MIB).toBeCloseTo(size / MIB, 3);
  });

  describe('of a deployment that has no sizes yet', () => {
    const demanding = account(`${REQUIRED}, max_file: 64MB`);
    async function filled() {
      const server = await startNats(account('max_file: 64MB'));
      const blobs = new Stream((await start(server)).bus, BLOB_STREAM, false);
      // More than their share.
      for (let part = 0; part < 6; part++) await blobs.publish(`$O.sessionlog_blobs.C.${part}`, Buffer.alloc(4 * MIB));
      return server;
    }
    async function expectToOpenWhole(server) {
      const { bus } = await start(server);
      await setAuditTtl(bus, 1);
      const { config, state } = await new Stream(bus, BLOB_STREAM, false).info();
      expect(state.messages).toBe(6);
      expect(state.bytes).toBeLessThan(0.9 * config.max_bytes);
      expect(Math.min(...Object.values(await sizesOf(server)))).toBeGreaterThan(0);
    }

    it('gives them sizes that hold what they have', async () => {
      const server = await filled();
      await server.reload(demanding);
      await expectToOpenWhole(server);
      await server.restart(demanding);
      await expectToOpenWhole(server);
    });

    it('creates none over the files of a stream that NATS has not loaded, and says what to do', async () => {
      const server = await filled();
      await server.restart(demanding);
      expect(await refusalOf(server)).toMatch(/not loaded the streams.* start once with SESSIONLOG_NATS_MAX_BYTES/);
      await server.restart(account('max_file: 64MB'));
      await start(server, { NATS_MAX_BYTES: 64 * MIB });
      await server.restart(demanding);
      await expectToOpenWhole(server);
    });
  });
});

describe('a start names the limit that is too small, and creates nothing', () => {
  it.each([
    [
      'max_streams: 12',
      { SHARDS: 4 },
      'allows 12 streams (max_streams). sessionlog needs 13: 9, and one for each shard.',
      'max_streams: 13',
    ],
    ['max_consumers: 4', {}, 'allows 4 consumers on a stream (max_consumers). sessionlog needs 5.', 'max_consumers: 5'],
    ['max_file: 0', {}, 'has 0 MiB of storage (max_file). sessionlog needs 1 MiB. Raise that limit.', 'max_file: 1MB'],
    [
      `${REQUIRED}, max_file: 30MB`,
      {},
      'has 30 MiB of storage (max_file). sessionlog needs 31 MiB. Raise that limit.',
      `${REQUIRED}, max_file: 31MB`,
    ],
    [
      'max_file: 99MB',
      { SHARDS: 2, LOG_MAX_BYTES: 50 * MIB },
      'has 99 MiB of storage (max_file). sessionlog needs 100 MiB. Raise that limit, or lower SESSIONLOG_LOG_MAX_BYTES.',
      'max_file: 101MB',
    ],
    [
      'max_file: 99MB',
      { NATS_MAX_BYTES: 100 * MIB },
      'has 99 MiB of storage (max_file). sessionlog needs 100 MiB. Raise that limit, or lower SESSIONLOG_NATS_MAX_BYTES.',
      'max_file: 100MB',
    ],
    [
      `${REQUIRED}, disk_max_stream_bytes: 8MB`,
      {},
      `allows 8 MiB for a stream (disk_max_stream_bytes). ${LOG} needs 9 MiB. Raise that limit.`,
      `${REQUIRED}, disk_max_stream_bytes: 9MB`,
    ],
    [
      'disk_max_stream_bytes: 49MB',
      { LOG_MAX_BYTES: 50 * MIB },
      `allows 49 MiB for a stream (disk_max_stream_bytes). ${LOG} needs 50 MiB. Raise that limit, or lower SESSIONLOG_LOG_MAX_BYTES.`,
      'disk_max_stream_bytes: 50MB',
    ],
  ])('%s with %j', async (tooSmall, variables, message, enough) => {
    const server = await startNats(account(tooSmall));
    expect(await refusalOf(server, variables)).toBe(`NATS's account ${message}`);
    expect(await sizesOf(server)).toEqual({});
    await server.restart(account(enough));
    const { bus, settings } = await start(server, variables);
    await provisionDrafts(bus, settings);
  });

  it('names them all at once, and counts the streams of others', async () => {
    const server = await startNats(account('max_streams: 10, max_consumers: 1'));
    await (await streamsOf(server)).add({ name: 'OTHER' });
    expect((await refusalOf(server, { NATS_MAX_BYTES: MIB })).split('\n')).toEqual([
      expect.stringContaining('(max_consumers)'),
      expect.stringContaining('allows 10 streams (max_streams), and has 1 of other applications. sessionlog needs 10'),
      'SESSIONLOG_NATS_MAX_BYTES is 1 MiB. The streams need 31 MiB. Raise it.',
    ]);
  });

  it.each([
    [
      "the server's max_payload",
      `${account('max_file: -1')}\nmax_payload: 1MB`,
      /messages of 1 MiB \(max_payload\).* "max_payload: 8MB"/,
    ],
    [
      "the account's max_payload",
      account('max_file: -1', 'limits { max_payload: 2MB }'),
      /messages of 2 MiB \(max_payload\)/,
    ],
    ['an account without JetStream', account(''), /account has no JetStream/],
    [
      'a user who may not use JetStream',
      'authorization { users: [{ user: a, password: a, permissions: { publish: "sessionlog.>" } }] }\nno_auth_user: a',
      /Publish to "\$JS.API.INFO".* needs every subject/,
    ],
  ])('%s', async (_, config, message) => {
    expect(await refusalOf(await startNats(config))).toMatch(message);
  });

  it('a tier, and a limit of that tier', async () => {
    const tier = { mem_storage: -1, disk_storage: 20 * MIB, max_bytes_required: true };
    const refusalWith = async (tiered_limits, variables = {}) => {
      const operator = newOperator({ tiered_limits });
      return refusalOf(await startNats(operator.config), { NATS_CREDS_FILE: fileWith(operator.creds()), ...variables });
    };
    expect(await refusalWith({ R3: tier })).toBe(
      "NATS's account has limits for R3. It needs the tier R1 while SESSIONLOG_REPLICAS is 1.",
    );
    expect(await refusalWith({ R3: tier }, { REPLICAS: 3 })).toMatch(/needs the tier R1 too, for consumers/);
    expect(await refusalWith({ R1: { ...tier, consumer: 2 }, R3: tier }, { REPLICAS: 3 })).toBe(
      "The tier R1 of NATS's account allows 2 consumers on a stream (max_consumers). sessionlog needs 5.\n" +
        "The tier R3 of NATS's account has 20 MiB of storage (max_file). sessionlog needs 31 MiB. Raise that limit.",
    );
  });

  it('storage that counts each replica', async () => {
    const server = await startNats(account(`${REQUIRED}, max_file: 90MB`));
    expect(await refusalOf(server, { REPLICAS: 3 })).toMatch(/has 90 MiB .* needs 92 MiB for 3 replicas/);
  });
});

describe('other limits', () => {
  it("names the server's own storage, and a single server that is asked for replicas", async () => {
    const server = await startNats(account(REQUIRED), 'max_file_store: 1GB');
    expect(await refusalOf(server, { REPLICAS: 3 })).toBe('SESSIONLOG_REPLICAS is 3, but NATS is a single server.');
    expect(await refusalOf(server)).toMatch(
      /too little storage \(max_file_store\) for \w+, which needs \d+ MiB.* SESSIONLOG_NATS_MAX_BYTES/,
    );
    await start(server, { NATS_MAX_BYTES: 1024 * MIB });
    expect(totalMib(await sizesOf(server))).toBe(973);
  });

  it.each([
    ['max_memory: 100MB', 'has 100 MiB of memory (max_memory). Drafts need 256 MiB.'],
    [
      'memory_max_stream_bytes: 100MB',
      'allows 100 MiB for a stream in memory (memory_max_stream_bytes). Drafts need 256 MiB.',
    ],
  ])('starts with %s, and says why drafts do not work', async (limit, message) => {
    const { bus, settings } = await start(await startNats(account(limit)));
    await expect(provisionDrafts(bus, settings)).rejects.toThrow(`NATS cannot keep drafts. NATS's account ${message}`);
    const smaller = { ...settings, draftsMaxBytes: 100 * MIB };
    expect(await whyNoDrafts(bus, smaller)).toBe(false);
    await provisionDrafts(bus, smaller);
  });

  it('names the limit on subscriptions', async () => {
    const limited = async (most) =>
      (await start(await startNats(account('max_file: -1', `limits { max_subscriptions: ${most} }`)))).bus;
    await expect(checkSubscriptions(await limited(100))).rejects.toThrow(/\(max_subscriptions\). sessionlog needs 200/);
    await checkSubscriptions(await limited(200));
  });

  it("reads within the server's max_request_batch", async () => {
    const { bus } = await start(await startNats('', 'limits { max_request_batch: 2 }'));
    const stream = new Stream(bus, AUDIT_STREAM, false);
    for (const text of 'abcde') await stream.publish('sessionlog.audit.a', Buffer.from(text));
    let read = '';
    for await (const batch of readAll(bus, stream)) read += batch.map(({ bytes }) => bytes).join('');
    expect(read).toBe('abcde');
    const positions = [];
    for await (const position of new Stream(bus, AUDIT_STREAM, true).firstPositions('sessionlog.audit.a', 5))
      positions.push(position);
    expect(positions).toEqual([1, 2]);
  });
});
