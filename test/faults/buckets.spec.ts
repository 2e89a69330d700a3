import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { buckets } from '#broker';
import { DAY_MS, digest } from '#domain';
import { eventually, runCli } from '../support';
import { ok, sql, Tenant, User } from '../support/api';
import { withServers } from '../support/servers';
import { useTimedStack } from '../support/timed-stack';
import { withNats } from './harness/nats';

jest.setTimeout(240_000);

const DEFAULT_WINDOW = { SESSIONLOG_MESSAGE_TTL_DAYS: '1' };
const NEVER_PRUNE = { retention: { message_ttl_days: null } };
const ALL = Object.values(buckets);
const timed = useTimedStack(DEFAULT_WINDOW);

const inNats = (work) => () => withNats(timed.stack.natsUrl, work);

async function setUp() {
  const { name, alice, admin } = await timed.tenant(NEVER_PRUNE);
  const mallory = await new Tenant(timed.stack, name).user('mallory', 'read', 1e9);
  await ok(alice.append('main', ['kept'], { durability: 'projected' }));
  await alice.nats('binding.put', { ref: 'main', provider: 'cli', binding: { provider_session_id: 'p-1' } });
  await ok(admin.post('/v1/admin/tokens/revoke', { principal: 'mallory' }));
  await eventually(async () => !(await ok(alice.list())).stale);
  timed.advance(5 * DAY_MS);
  const again = ({ token }: User) => new User(timed.stack, token);
  return { alice: () => again(alice), admin: () => again(admin), mallory: () => again(mallory) };
}

it.each([
  ['purged', inNats(({ streams }) => Promise.all(ALL.map((name) => streams.purge(`KV_${name}`))))],
  ['deleted', inNats(({ streams }) => Promise.all(ALL.map((name) => streams.delete(`KV_${name}`))))],
  [
    'emptied key by key',
    inNats(async (manager) => {
      await manager.streams.purge(`KV_${buckets.bindings}`);
      for (const name of [buckets.policies, buckets.revocations, buckets.meta]) {
        const { state } = await manager.streams.info(`KV_${name}`, { subjects_filter: '>' });
        const bucket = await manager.jetstream().views.kv(name);
        for (const subject of Object.keys(state.subjects)) await bucket.delete(subject.slice(`$KV.${name}.`.length));
      }
    }),
  ],
  [
    'lost with all of nats/',
    async () => {
      await timed.stack.stop();
      rmSync(join(timed.stack.dataDir, 'nats'), { recursive: true });
      await timed.start(DEFAULT_WINDOW);
    },
  ],
])('gets policies and revocations back when the buckets are %s, and acts on no default meanwhile', async (_, lose) => {
  const { alice, admin, mallory } = await setUp();
  await lose();

  const statuses = new Set();
  await eventually(async () => statuses.add((await mallory().list()).status).has(401), { everyMs: 5 });
  expect([...statuses].filter((status) => status !== 503)).toEqual([401]);
  expect(await eventually(() => ok(admin().get('/v1/admin/policy')))).toEqual(NEVER_PRUNE);
  await timed.swept();
  expect(await alice().data('main', { generation: 'all' })).toEqual(['kept']);
  const resolved = await eventually(
    async () => (await alice().nats('binding.resolve', { ref: 'main', provider: 'cli' })).data ?? false,
  );
  expect(resolved).toEqual({ decision: 'none', reason: 'missing' });
});

it('notices the loss of an entry that is purged right after it was written', async () => {
  const { name, admin } = await timed.tenant(NEVER_PRUNE);
  await withNats(timed.stack.natsUrl, async ({ streams }) => {
    for (const principal of ['first', 'second', 'third']) {
      const revoked = await new Tenant(timed.stack, name).user(principal, 'read', 1e9);
      await ok(admin.post('/v1/admin/tokens/revoke', { principal }));
      await streams.purge(`KV_${buckets.revocations}`, {
        filter: `$KV.${buckets.revocations}.principal.${digest(name, principal)}`,
      });
      expect([401, 503]).toContain((await revoked.list()).status);
    }
  });
});

it('gives an entry its second copy when a repeat of its change finds it stored already', async () => {
  const { name, admin } = await timed.tenant(NEVER_PRUNE);
  const entry = [buckets.policies, `tenant.${digest(name)}`];
  await sql(timed.stack, 'DELETE FROM bucket_entries WHERE bucket = $1 AND key = $2', entry);
  await ok(admin.put('/v1/admin/policy', NEVER_PRUNE));
  const [{ record }] = await sql(
    timed.stack,
    'SELECT record FROM bucket_entries WHERE bucket = $1 AND key = $2',
    entry,
  );
  expect(JSON.parse(record)).toMatchObject({ format: 1, overrides: NEVER_PRUNE });
});

it('has verify name a bucket that lacks entries, and repair fill it', async () => {
  await setUp();
  const { dataDir } = timed.stack;
  await timed.stack.stop();
  await withServers(dataDir, ({ natsUrl }) =>
    withNats(natsUrl, ({ streams }) => streams.purge(`KV_${buckets.revocations}`)),
  );

  const lacking = expect.stringContaining(`The bucket ${buckets.revocations} lacks`);
  expect(await runCli(['verify'], { dataDir })).toMatchObject({ code: 1, stdout: lacking });
  for (const command of ['repair', 'verify']) expect(await runCli([command], { dataDir })).toMatchObject({ code: 0 });
});
