import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { HOUR_MS } from '#domain';
import { download, naming, upload } from '../e2e/blobs/shorthand';
import { redact, redactFully, untilDone } from '../e2e/redaction/shorthand';
import { eventually, runCli } from '../support';
import { available, ok, pauseProjector, sql } from '../support/api';
import { filesHolding, tablesHolding, withNats, without } from '../support/stored';
import { useTimedStack } from '../support/timed-stack';
import { emptyFolder, saveFolder } from './harness/stores';

jest.setTimeout(240_000);

const timed = useTimedStack({ SESSIONLOG_SCRUB_SECONDS: '1' });
const folderOf = (server: string) => join(timed.stack.dataDir, server);
const cli = (...args: string[]) => runCli(args, { dataDir: timed.stack.dataDir, env: timed.clockEnv });
const tracesOf = async (marker: string) => [
  ...(await filesHolding(folderOf('nats'), marker)),
  ...(await tablesHolding(timed.stack, marker)),
];

async function restart(meanwhile = () => {}) {
  await timed.stack.stop();
  meanwhile();
  await timed.start({ SESSIONLOG_SCRUB_SECONDS: '1' });
}

/** A secret in the middle of the first batch, and another as the last message, which a preview has too. */
async function setUp() {
  const [{ name, alice }, secret] = [await timed.tenant({ reset: { mode: 'none' } }), randomUUID()];
  const batch = ['before', secret, 'after'];
  await ok(alice.append('main', batch, { key: 'first' }));
  await ok(alice.append('main', [secret], { durability: 'projected' }));
  await eventually(async () =>
    expect(await tracesOf(secret)).toEqual([expect.stringMatching(/\.blk$/), 'commits', 'message_texts', 'sessions']),
  );
  const again = async () => (await timed.tenant(undefined, name)).alice;

  async function expectRedacted() {
    const user = await again();
    expect(await eventually(() => user.data('main'))).toEqual(['before', null, 'after', null]);
    expect(await eventually(() => ok(user.append('main', batch, { key: 'first' })))).toMatchObject({ replayed: true });
    await untilDone(user);
    await eventually(async () => expect(await tracesOf(secret)).toEqual([]));
  }
  return { alice, secret, again, expectRedacted };
}

it('hides the bytes at once, also from a projection that lags, and has destroyed them when it is done', async () => {
  const { alice, secret } = await setUp();
  const resume = await pauseProjector(timed.stack);
  await ok(alice.append('main', [secret]));
  await ok(redact(alice, [2, 4, 5]));
  expect(await alice.data('main')).toEqual(['before', null, 'after', null, null]);
  expect([
    (await alice.list({ include: 'last_message' })).text.includes(secret),
    (await ok(alice.view('main'))).redaction,
  ]).toEqual([false, 'pending']);
  await resume();
  await untilDone(alice);
  expect(await tracesOf(secret)).toEqual([]);

  await redactFully(alice, [3]);
  expect(await filesHolding(folderOf('nats'), '"data":"after"')).toEqual([]);
});

it('is finished after a crash, and nothing brings the bytes back: no rebuild, repair or older store', async () => {
  const { again, expectRedacted } = await setUp();
  const putBack = {};
  await restart(() => ['nats', 'postgres'].forEach((server) => (putBack[server] = saveFolder(folderOf(server)))));
  await without('disposal', timed.stack, async () => {
    await ok(redact(await again(), [2, 4]));
    await timed.stack.up.stop('SIGKILL');
  });
  await restart();
  await expectRedacted();

  const mishaps = [
    async () => expect(await cli('rebuild')).toMatchObject({ code: 0 }),
    () => restart(putBack['postgres']),
    () => restart(putBack['nats']),
    () => restart(() => emptyFolder(folderOf('nats'))),
    async () =>
      expect(await cli('repair', '--json')).toMatchObject({ code: 0, stdout: expect.stringContaining('"commits":0') }),
  ];
  for (const mishap of mishaps) await mishap().then(expectRedacted);
  expect(await cli('verify')).toMatchObject({ code: 0 });
});

it('does not take a redacted blob for an upload that still waits, when an older Postgres has it as one', async () => {
  const { name, alice } = await timed.tenant({ reset: { mode: 'none' } });
  const again = async () => (await timed.tenant(undefined, name)).alice;
  await ok(alice.append('main', ['before']));
  const { id } = await ok(upload(alice, 'a password'));
  let putBack;
  await restart(() => (putBack = saveFolder(folderOf('postgres'))));
  await ok((await again()).append('main', [naming(id)]));
  await redactFully(await again(), [2]);

  await restart(putBack);
  const user = await again();
  await eventually(async () => expect(await download(user, id)).toBe('NOT_FOUND'));
  expect((await available(() => user.append('main', [naming(id)]))).status).toBe(400);
});

it('takes a stand-in that is lost or edited for damage, and mends it', async () => {
  const { alice, expectRedacted } = await setUp();
  await redactFully(alice, [2, 4]);
  await withNats(timed.stack, async (nats) => (await nats.jetstreamManager()).streams.purge('SESSIONLOG_STAND_INS'));
  expect(await cli('repair')).toMatchObject({ code: 0 });
  await sql(
    timed.stack,
    `UPDATE commits SET bytes = decode(replace(encode(bytes, 'hex'), $1, $2), 'hex')`,
    ['after', 'AFTER'].map((text) => Buffer.from(`"${text}"`).toString('hex')),
  );
  await expectRedacted();
});

it('lets the other events of a batch expire at their own time, and then destroys them', async () => {
  const { alice } = await timed.tenant({
    retention: { message_ttl_days: 0.5, prune_grace_hours: 0 },
    reset: { mode: 'none' },
  });
  const survivor = randomUUID();
  await ok(alice.append('main', [survivor, 'secret']));
  timed.advance(8 * HOUR_MS);
  await redactFully(alice, [2]);
  await ok(alice.append('main', ['young']));
  expect(await alice.data('main')).toEqual([survivor, null, 'young']);

  timed.advance(5 * HOUR_MS);
  expect(await ok(alice.messages('main'))).toMatchObject({
    missing: { from_seq: 1, to_seq: 2 },
    messages: [{ data: 'young' }],
  });
  await eventually(async () => expect(await tracesOf(survivor)).toEqual([]));
});
