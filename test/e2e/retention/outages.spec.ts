import { Client } from 'pg';
import { DAY_MS as DAY, digest } from '#domain';
import { eventually } from '../../support';
import { ok, refusal } from '../../support/api';
import { storedCommits, withNats } from '../../support/stored';
import { useTimedStack } from '../../support/timed-stack';
import { claims, keeping, lost, retained } from './shorthand';

const timed = useTimedStack({ SESSIONLOG_MESSAGE_TTL_DAYS: '1' });

async function expectUnknown(alice, reason: string) {
  const reads = [alice.read('main'), alice.messages('main'), alice.read('absent'), alice.view('main'), alice.list()];
  for (const problem of await Promise.all([...reads.map(refusal), alice.tailRefusal('main')])) {
    expect(problem).toMatchObject({
      status: 503,
      code: 'UNAVAILABLE',
      availability: 'unknown',
      reason,
      retryable: true,
    });
  }
}

it('answers unknown while Postgres refuses connections', async () => {
  const { alice } = await timed.tenant(keeping(null));
  await ok(alice.append('main', ['one'], { durability: 'projected' }));
  expect(await claims(alice)).toEqual(retained(1));

  const owner = new Client(timed.stack.databaseUrl);
  await owner.connect();
  try {
    await owner.query(`ALTER DATABASE ${owner.database} CONNECTION LIMIT 0`);
    await owner.query(
      'SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = user AND pid <> pg_backend_pid()',
    );
    await expectUnknown(alice, 'query_failed');
  } finally {
    await owner.query(`ALTER DATABASE ${owner.database} CONNECTION LIMIT -1`);
    await owner.end();
  }
  await eventually(async () => expect(await claims(alice)).toEqual(retained(1)));
});

it("answers unknown and deletes nothing while a tenant's policy is unreadable, and serves the others", async () => {
  const [broken, other] = [await timed.tenant(keeping(30)), await timed.tenant()];
  for (const { alice } of [broken, other]) await ok(alice.append('main', ['one']));
  const key = `tenant.${digest(broken.name)}`;

  await withNats(timed.stack, async (connection) => {
    const bucket = await connection.jetstream().views.kv('sessionlog_policies');
    const { value } = await bucket.get(key);
    await bucket.put(key, JSON.stringify({ format: 2, version: Number.MAX_SAFE_INTEGER }));
    await eventually(() => expectUnknown(broken.alice, 'boundary_unavailable'));
    timed.advance(5 * DAY);
    await timed.swept();
    expect(await claims(other.alice)).toEqual(lost(1));
    await bucket.put(key, value);
  });
  await eventually(async () => expect(await claims(broken.alice)).toEqual(retained(1)));
});

it('takes a policy that is damaged in its bucket from Postgres, and does not fall back to the default', async () => {
  const { name, alice } = await timed.tenant(keeping(null));
  await ok(alice.append('main', ['one'], { durability: 'projected' }));
  await withNats(timed.stack, async (connection) =>
    (await connection.jetstream().views.kv('sessionlog_policies')).put(`tenant.${digest(name)}`, '{"format":'),
  );

  timed.advance(5 * DAY);
  await timed.swept();
  expect(await claims(alice)).toEqual(retained(1));
  expect(await storedCommits(timed.stack, name, 'main')).toEqual({ log: 1, postgres: 1 });
});
