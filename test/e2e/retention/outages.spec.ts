import { Client } from 'pg';
import { DAY_MS as DAY, digest } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, sql } from '../../support/api';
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
    await bucket.put(key, '{"format":');
    await eventually(() => expectUnknown(broken.alice, 'boundary_unavailable'));
    timed.advance(5 * DAY);
    await timed.swept();
    expect(await claims(other.alice)).toEqual(lost(1));
    await bucket.put(key, value);
  });
  await eventually(async () => expect(await claims(broken.alice)).toEqual(retained(1)));
});

it('does not fall back to the default when the whole bucket is gone', async () => {
  const { name, alice } = await timed.tenant(keeping(null));
  await ok(alice.append('main', ['one'], { durability: 'projected' }));
  await withNats(timed.stack, async (connection) =>
    (await connection.jetstreamManager()).streams.delete('KV_sessionlog_policies'),
  );

  await eventually(() => expectUnknown(alice, 'boundary_unavailable'));
  timed.advance(5 * DAY);
  const sinceMs = timed.now();
  await eventually(
    async () => (await sql(timed.stack, 'SELECT FROM sweeps WHERE started_at > $1', [sinceMs])).length > 0,
  );
  expect(await storedCommits(timed.stack, name, 'main')).toEqual({ log: 1, postgres: 1 });
});
