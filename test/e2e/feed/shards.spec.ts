import { type ChildProcess, spawn } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SESSION_TABLES } from '#projections';
import { type CliProcess, eventually, type PrivateStack, runCli, startCli, startStack, tempDir } from '../../support';
import { ok, refusal, sql, Tenant, User } from '../../support/api';
import { FeedReader, outline, placesOf, redact, searched } from '../../support/feed';
import { newDataDir } from '../../support/servers';
import { filesHolding } from '../../support/stored';
import { startRun } from '../chats/copies';
import { range } from '../retention/shorthand';

jest.setTimeout(180_000);

let stack: PrivateStack, copy: CliProcess;
const workers: ChildProcess[] = [];

beforeAll(async () => {
  stack = await startStack({ env: { SESSIONLOG_SHARDS: '3', SESSIONLOG_SWEEP_SECONDS: '0.5' } });
  copy = startCli(['serve', 'replay'], { env: stack.env });
  await copy.printed(/is ready/);
});
afterAll(async () => {
  for (const worker of workers) worker.kill('SIGKILL');
  await copy?.stop();
  await stack?.stop();
});

async function command(...args: string[]) {
  const { code, stdout, stderr } = await runCli(args, { dataDir: stack.dataDir });
  if (code !== 0) throw new Error(stdout + stderr);
}

it('gives each change once and in order, while writers race on several shards', async () => {
  const tenant = new Tenant(stack);
  const users = await Promise.all(range(1, 6).map((number) => tenant.user(`user${number}`)));
  const feed = new FeedReader(await tenant.user('worker', 'feed'), { limit: 7 });
  let writing = true;
  const written = Promise.all(
    [...users, ...users].map(async (user) => {
      for (const turn of range(1, 20)) await ok(user.append(`chat${turn % 2}`, ['a', 'b']));
    }),
  ).finally(() => (writing = false));
  const changes = [];
  while (writing) changes.push(...(await feed.drain()));
  await written;
  changes.push(...(await feed.drain()));

  const seqs = new Map<string, number[]>();
  for (const { session, event } of changes) seqs.set(session, [...(seqs.get(session) ?? []), event.seq]);
  expect([...seqs.values()]).toEqual(Array(12).fill(range(1, 40)));
});

it('has the example worker arrive at the right totals, through a crash, a rebuild and a forgetting', async () => {
  const tenant = new Tenant(stack);
  const [ada, bob, admin] = [await tenant.user('ada'), await tenant.user('bob'), await tenant.admin()];
  const [folder, connection] = [tempDir(), join(tempDir(), 'connection.json')];
  const { token } = await tenant.user('worker', 'feed read write delegate');
  writeFileSync(connection, JSON.stringify({ url: stack.url, token }));
  const start = () => {
    const options = { cwd: join(__dirname, '../../..'), stdio: 'ignore' } as const;
    workers.push(spawn(process.execPath, ['examples/worker/main.mjs', connection, folder], options));
  };
  const turn = async (user: User, ref: string, content: string, tokens: number) => {
    await ok(user.append(ref, [{ type: 'message', role: 'user', data: { content } }]));
    const run = await startRun(user, {}, ref);
    await ok(run.append({ type: 'message', role: 'assistant', data: { content: 'Yes', usage: { tokens } } }));
    await ok(run.release());
  };
  const untilBilled = (totals: object) =>
    eventually(async () => {
      expect((await ok(admin.get('/v1/admin/consumers'))).consumers).toMatchObject([{ state: 'active', lag: 0 }]);
      expect(JSON.parse(readFileSync(join(folder, 'usage.json'), 'utf8')).totals).toEqual(totals);
    });

  start();
  await turn(ada, 'trip', 'Plan a week in Lisbon for two people', 100);
  await turn(bob, 'private', 'My diagnosis is confidential', 7);
  await untilBilled({ ada: 100, bob: 7 });
  expect((await ok(ada.view('trip'))).title).toBe('Plan a week in Lisbon');

  start();
  const turns = Promise.all(range(1, 5).map((number) => turn(ada, `chat${number}`, 'Hello', 10)));
  workers[0].kill('SIGKILL');
  await turns;
  await turn(ada, 'trip', 'My card is 4111-1111', 20);
  await untilBilled({ ada: 170, bob: 7 });
  expect(await filesHolding(folder, 'confidential')).toHaveLength(1);
  expect(await filesHolding(folder, '4111-1111')).toHaveLength(1);

  workers[1].kill('SIGKILL');
  await turn(bob, 'work', 'Hello', 3);
  await redact(ada, 'trip', [1, 3]);
  await ok(bob.erase('private', { forget: true }));
  await eventually(async () => expect(await filesHolding(join(stack.dataDir, 'nats'), 'confidential')).toEqual([]));
  await command('rebuild');
  start();
  await untilBilled({ ada: 170, bob: 10 });
  expect([await filesHolding(folder, 'confidential'), await filesHolding(folder, '4111-1111')]).toEqual([[], []]);
  await eventually(async () =>
    expect([(await ok(ada.view('trip'))).title, await filesHolding(folder, 'Lisbon')]).toEqual([null, []]),
  );
  expect(readdirSync(join(folder, 'sessions')).filter((name) => name.endsWith('.json'))).toHaveLength(7);
});

describe('a session with redacted commits', () => {
  let alice: User, worker: User, early: FeedReader, ids: string[];

  beforeAll(async () => {
    const tenant = new Tenant(stack);
    [alice, worker] = [await tenant.user('alice'), await tenant.user('worker', 'feed')];
    await ok(alice.append('main', ['plain one']));
    await (early = new FeedReader(worker, { limit: 1 })).drain();
    for (const number of ['two', 'three']) await ok(alice.append('main', ['secret', `plain ${number}`]));
    await ok(alice.append('main', ['plain four']));
    await redact(alice, 'main', [2, 4]);
    await eventually(async () => (await ok(alice.view('main'))).redaction === 'done');
    ids = (await new FeedReader(worker).drain()).map(({ id }) => id);
  });

  it('is the same after a rebuild, from where a reader was', async () => {
    await command('rebuild');
    const changes = await early.drain();
    expect(outline(changes)).toEqual([null, 'plain two', null, 'plain three', 'plain four', 'redacted']);
    expect(changes.map(({ id }) => id)).toEqual(ids.slice(1));
    expect(placesOf(await searched(alice, 'plain'))).toEqual(['main#6', 'main#5', 'main#3', 'main#1']);
    expect((await searched(alice, 'secret')).hits).toEqual([]);
    await command('verify');
  });

  it('is the same when Postgres is emptied without a word to the services', async () => {
    const tables = [...SESSION_TABLES, 'feed_checkpoints', 'feed_changes', 'search_checkpoints', 'message_texts'];
    await eventually(() => sql(stack, `SET lock_timeout = 300; TRUNCATE ${tables.join()}`));
    expect((await new FeedReader(worker).drain()).map(({ id }) => id)).toEqual(ids);
    expect((await searched(alice, 'plain')).hits).toHaveLength(4);
  });

  it('is the same after a restore, where earlier cursors get DATA_LOSS', async () => {
    const [backup, dataDir] = [join(tempDir(), 'backup'), await newDataDir()];
    const { claim } = await ok(worker.post('/v1/feed/consumers/billing/claim', { worker: 'one' }));
    await ok(worker.post('/v1/feed/consumers/billing/commit', { claim, cursor: early.cursor, release: true }));
    await command('backup', backup);
    const laterIds = async (writer: User, reader: User) => {
      const feed = new FeedReader(reader);
      await feed.drain();
      const run = await startRun(writer);
      await ok(run.append('later'));
      await ok(run.release());
      return (await feed.drain()).map(({ id }) => id);
    };
    const lostIds = await laterIds(alice, worker);
    expect(await runCli(['restore', backup], { dataDir })).toMatchObject({ code: 0 });
    const restored = await startStack({ dataDir });
    try {
      const reader = new User(restored, worker.token);
      const { cursor } = await ok(reader.post('/v1/feed/consumers/billing/claim', { worker: 'two' }));
      expect(cursor).toBe(early.cursor);
      expect(await refusal(reader.get('/v1/feed', { after: cursor }))).toMatchObject({
        code: 'DATA_LOSS',
        status: 410,
      });
      expect((await new FeedReader(reader).drain()).map(({ id }) => id)).toEqual(ids);
      expect((await searched(new User(restored, alice.token), 'plain')).hits).toHaveLength(4);
      expect(new Set([...lostIds, ...(await laterIds(new User(restored, alice.token), reader))]).size).toBe(4);
    } finally {
      await restored.stop();
    }
  });
});
