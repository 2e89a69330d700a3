import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, runCli, startCli, startPostgres, startStack, tempDir } from '../../support';
import { ok, sql, User } from '../../support/api';
import { newDataDir, withServers } from '../../support/servers';
import { filesHolding } from '../../support/stored';
import { append, call, read } from './http';
import { command, hashOf, withStreams } from './inside';

jest.setTimeout(240_000);

const projected = { durability: 'projected' };
const storeOf = (stack) => join(stack.dataDir, 'nats', 'jetstream');

/** Does something while the broker is suspended, then kills it. `up` starts another. */
async function underBroker(stack, work) {
  const { nats } = stack.connection.pids;
  process.kill(nats, 'SIGSTOP');
  work();
  process.kill(nats, 'SIGKILL');
  await eventually(() => stack.connection.pids.nats !== nats);
  await eventually(async () => (await call(stack, 'GET', '/v1/policy')).status === 200);
}

/** Gives the function that puts the stream files back as they are now. */
function saveStore(stack) {
  const saved = tempDir();
  cpSync(storeOf(stack), saved, { recursive: true });
  return () => {
    rmSync(storeOf(stack), { recursive: true });
    cpSync(saved, storeOf(stack), { recursive: true });
  };
}

/** A stack whose broker has written out all that `before` did, and the way back to that moment. */
async function stackAfter(before, env = {}) {
  const first = await startStack({ env });
  await before(first);
  await first.stop();
  const putBack = saveStore(first);
  return { putBack, stack: await startStack({ dataDir: first.dataDir, env }) };
}

const messagesOf = (stack, ref) =>
  withStreams(stack, async (streams) => {
    const all = await streams.list().next();
    const logs = await Promise.all(
      all.map(({ config }) => streams.info(config.name, { subjects_filter: `sessionlog.log.*.*.*.${hashOf(ref)}` })),
    );
    return logs.flatMap(({ state }) => Object.values(state.subjects ?? {})).reduce((sum, count) => sum + count, 0);
  });

it('has every projected append, erasure and lease again when up starts', async () => {
  const old = ['grown', 'idle', 'erased', 'forgotten', 'reborn'];
  const { stack, putBack } = await stackAfter(
    async (stack) => {
      for (const ref of old) for (const value of ['old 1', 'old 2']) await append(stack, ref, [value], projected);
    },
    { SESSIONLOG_SHARDS: '2' },
  );
  await call(stack, 'DELETE', '/v1/sessions/erased');
  for (const ref of ['forgotten', 'reborn']) await call(stack, 'DELETE', `/v1/sessions/${ref}?forget=true`);
  await append(stack, 'reborn', ['new life'], projected);
  await append(stack, 'new', ['a'], projected);
  await call(stack, 'POST', '/v1/sessions/grown/reset', {});
  const { lease } = (await call(stack, 'POST', '/v1/sessions/grown/lease', { holder: 'runner', ttl_seconds: 3_600 }))
    .body;
  const { cursor } = await append(stack, 'grown', ['new 1'], { lease });
  await append(stack, 'grown', ['new 2'], { lease, ...projected });
  await eventually(async () => (await call(stack, 'GET', '/v1/sessions/erased')).body.erasure === 'done');
  await eventually(async () => (await call(stack, 'GET', '/v1/sessions')).body.stale === false);
  const ledger = await messagesOf(stack, 'erased');
  await stack.stop();
  putBack();

  const again = await startStack({ dataDir: stack.dataDir });
  expect(await Promise.all(['forgotten', 'erased'].map((ref) => read(again, ref)))).toEqual([[], []]);
  await eventually(() => expect(again.output().match(/Mended a session/g)).toHaveLength(5));
  await append(again, 'grown', ['newest'], { lease, expected_seq: 4 });
  await eventually(async () =>
    expect(await Promise.all(['erased', 'forgotten', 'reborn'].map((ref) => messagesOf(again, ref)))).toEqual([
      ledger,
      0,
      1,
    ]),
  );

  // Once as repaired, and once from the log alone.
  for (const step of ['verify', 'rebuild']) {
    expect(await command(again.dataDir, step)).toMatchObject({ code: 0 });
    expect(await Promise.all([...old, 'new'].map((ref) => read(again, ref)))).toEqual([
      ['old 1', 'old 2', 'new 1', 'new 2', 'newest'],
      ['old 1', 'old 2'],
      [],
      [],
      ['new life'],
      ['a'],
    ]);
    const resumed = await call(again, 'GET', `/v1/sessions/grown/events?after=${cursor}`);
    expect(resumed.body.events.map(({ data }) => data)).toEqual(['new 2', 'newest']);
  }
  await again.stop();
});

it('mends the log while the services run, and remembers the idempotency keys of what it puts back', async () => {
  const { stack, putBack } = await stackAfter((stack) => append(stack, 'main', [1], projected));
  const alice = new User(stack, stack.connection.token);
  for (const value of ['2', '3']) await ok(alice.append('main', [value], { key: value, ...projected }));
  await underBroker(stack, putBack);

  expect(await eventually(() => ok(alice.append('main', ['2'], { key: '2' })))).toMatchObject({
    replayed: true,
    first_seq: 2,
  });
  await append(stack, 'main', [4], { expected_seq: 3, ...projected });
  expect(await read(stack, 'main')).toEqual([1, '2', '3', 4]);
  expect(await command(stack.dataDir, 'verify')).toMatchObject({ code: 0 });
  await stack.stop();
});

it('does not bring back a session that was forgotten long before the older store was put back', async () => {
  const { stack, putBack } = await stackAfter((stack) => append(stack, 'main', ['a secret'], projected));
  await call(stack, 'DELETE', '/v1/sessions/main?forget=true');
  await eventually(async () => (await messagesOf(stack, 'main')) === 0);
  await sql(stack, 'DELETE FROM disposals');
  await underBroker(stack, putBack);

  expect(await read(stack, 'main')).toEqual([]);
  await eventually(async () => expect(await filesHolding(storeOf(stack), 'a secret')).toEqual([]));
  expect(await append(stack, 'main', ['a new life'])).toMatchObject({ first_seq: 1 });
  await stack.stop();
});

it('finishes a repair that was killed, and a backup mends before it copies', async () => {
  const values = Array.from({ length: 400 }, (_, index) => index);
  const { stack, putBack } = await stackAfter((stack) => append(stack, 'main', ['first'], projected));
  for (const value of values) await append(stack, 'main', [value], value === 399 ? projected : {});
  await stack.stop();
  putBack();

  const folder = join(tempDir(), 'backup');
  await withServers(stack.dataDir, async (servers) => {
    const env = { ...stack.env, SESSIONLOG_NATS_URL: servers.natsUrl, SESSIONLOG_DATABASE_URL: servers.databaseUrl };
    await withStreams(servers, async (_, connection) => {
      const published = connection.subscribe(`sessionlog.live.*.*.*.${hashOf('main')}`, { max: 1 });
      const repairing = startCli(['repair'], { env });
      await published[Symbol.asyncIterator]().next();
      await repairing.stop('SIGKILL');
    });
    expect(await messagesOf(servers, 'main')).toBeLessThan(401);
    expect(await runCli(['verify'], { env })).toMatchObject({ code: 1 });
    expect(await runCli(['backup', folder], { env })).toMatchObject({ code: 0 });
    expect(await runCli(['verify'], { env })).toMatchObject({ code: 0 });
  });

  const dataDir = await newDataDir();
  expect(await command(dataDir, 'restore', folder)).toMatchObject({ code: 0 });
  const restored = await startStack({ dataDir });
  expect(await read(restored, 'main')).toEqual(['first', ...values]);
  await restored.stop();
});

it("refuses to mend one deployment's log from another's Postgres", async () => {
  const [one, other] = await Promise.all([startStack(), startStack()]);
  await append(one, 'main', ['of one'], projected);
  for (const value of [1, 2]) await append(other, 'main', [value], projected);
  await one.stop();

  const mixed = { dataDir: one.dataDir, env: { SESSIONLOG_DATABASE_URL: other.databaseUrl } };
  for (const args of [['up', '--port', '0'], ['repair']]) {
    expect(await runCli(args, mixed)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("not one deployment's"),
    });
  }
  expect(await read(other, 'main')).toEqual([1, 2]);
  await other.stop();
});

it('restores a log that is gone altogether, with its number of shards', async () => {
  const refs = ['a', 'b', 'c', 'd', 'e', 'f'];
  const stack = await startStack({ env: { SESSIONLOG_SHARDS: '3' } });
  for (const ref of refs) await append(stack, ref, [ref], projected);
  await eventually(async () => (await sql(stack, 'SELECT FROM checkpoints')).length === 3);
  await stack.stop();
  rmSync(join(stack.dataDir, 'nats'), { recursive: true });

  expect(await command(stack.dataDir, 'verify')).toMatchObject({
    code: 1,
    findings: refs.map(() => ({ kind: 'lost' })),
  });
  expect(await command(stack.dataDir, 'rebuild')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('only copy'),
  });
  expect(await runCli(['repair'], { dataDir: stack.dataDir })).toMatchObject({
    code: 0,
    stdout: 'Restored 6 commits of 6 sessions to the log.\n',
  });
  const again = await startStack({ dataDir: stack.dataDir });
  for (const ref of refs) await append(again, ref, ['more'], { expected_seq: 1 });
  expect(await read(again, 'f')).toEqual(['f', 'more']);
  await again.stop();
});

it('restores a prune, so that what the older files still hold stays gone', async () => {
  const { stack, putBack } = await stackAfter((stack) => append(stack, 'main', ['expired'], projected), {
    SESSIONLOG_SWEEP_SECONDS: '0.2',
  });
  const keepFor = (days) =>
    call(stack, 'PUT', '/v1/admin/policy', { retention: { message_ttl_days: days, prune_grace_hours: 0 } });
  await keepFor(1e-6);
  await eventually(async () => (await sql(stack, 'SELECT FROM sessions WHERE removed_through = 1')).length === 1);
  await keepFor(null);
  await eventually(async () => (await call(stack, 'GET', '/v1/policy')).body.retention.policy === 'never_prune');
  await append(stack, 'main', ['kept'], projected);
  await stack.stop();
  putBack();

  const again = await startStack({ dataDir: stack.dataDir });
  const { body } = await call(again, 'GET', '/v1/sessions/main/messages');
  expect(body).toMatchObject({ missing: { from_seq: 1, to_seq: 1 }, messages: [{ seq: 2, data: 'kept' }] });
  await eventually(async () => (await messagesOf(again, 'main')) === 2);
  expect(await command(again.dataDir, 'verify')).toMatchObject({ code: 0 });
  await again.stop();
});

it('leaves the choice to the operator when a session has two histories', async () => {
  const { stack, putBack } = await stackAfter((stack) => append(stack, 'main', ['shared'], projected));
  await append(stack, 'main', ['in Postgres'], projected);
  await append(stack, 'bystander', ['only in Postgres'], projected);
  await call(stack, 'PUT', '/v1/sessions/bystander', {});
  await eventually(async () => (await call(stack, 'GET', '/v1/sessions')).body.stale === false);
  await stack.stop();
  putBack();
  // With another database, nothing stops a write to the older log.
  const elsewhere = await startPostgres();
  const forking = await startStack({ dataDir: stack.dataDir, env: { SESSIONLOG_DATABASE_URL: elsewhere.databaseUrl } });
  await append(forking, 'main', ['in the log']);
  await append(forking, 'elsewhere', ['only in the log']);
  await forking.stop();
  await elsewhere.stop();

  const forked = await startStack({ dataDir: stack.dataDir });
  await append(forked, 'bystander', ['more']);
  await eventually(async () =>
    expect((await call(forked, 'GET', '/v1/sessions/main/events')).body.availability).toBe('unknown'),
  );
  await expect(append(forked, 'main', ['more'])).rejects.toThrow(/damaged/);
  expect(await runCli(['repair'], { dataDir: stack.dataDir })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Session "main" .*rebuild --force/),
  });
  expect(await read(forked, 'elsewhere')).toEqual(['only in the log']);
  await forked.stop();

  expect(await command(stack.dataDir, 'rebuild', '--force')).toMatchObject({ code: 0 });
  const again = await startStack({ dataDir: stack.dataDir });
  expect([await read(again, 'main'), await read(again, 'bystander')]).toEqual([
    ['shared', 'in the log'],
    ['only in Postgres', 'more'],
  ]);
  await again.stop();
});
