import { startCli, startStack, type PrivateStack } from '../../support';
import { ok, refusal, sql, Tenant, type User } from '../../support/api';

let stack: PrivateStack;
let tenant: Tenant;
let alice: User;
const answers = new Map<string, object>();

const keyed = (ref: string, n: number) => ok(alice.append(ref, [`event ${n}`], { key: `key-${n}` }));
const upTo = (count: number) => Array.from({ length: count }, (_, n) => n);

async function store(ref: string, n: number) {
  answers.set(`${ref} ${n}`, await keyed(ref, n));
}

async function expectReplay(ref: string, n: number) {
  expect(await keyed(ref, n)).toEqual({ ...answers.get(`${ref} ${n}`), replayed: true });
}

/** Turns the services away from their database, until the returned function is called. */
async function closeDatabase() {
  const url = new URL(stack.databaseUrl);
  const name = url.pathname.slice(1);
  url.pathname = '/template1';
  const run = (statement: string) => sql({ databaseUrl: url.href }, statement);
  await run(`ALTER DATABASE ${name} ALLOW_CONNECTIONS false`);
  await run(
    `SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = '${name}' AND usename = user`,
  );
  return () => run(`ALTER DATABASE ${name} ALLOW_CONNECTIONS true`);
}

beforeAll(async () => {
  stack = await startStack();
  alice = await (tenant = new Tenant(stack)).user();
  await store('long', 0);
  for (let n = 1; n < 1000; n += 37) await Promise.all(upTo(37).map((offset) => store('long', n + offset)));
  for (const n of upTo(30)) await store('outage', n);
  await store('short', 0);

  await stack.stop();
  stack = await startStack({ dataDir: stack.dataDir });
  alice = await new Tenant(stack, tenant.name).user();
}, 180_000);
afterAll(() => stack.stop());

describe('after a restart', () => {
  it('a session knows the keys of its last 1,000 appends', async () => {
    await expectReplay('short', 0);
    for (const n of [0, 500, 999]) await expectReplay('long', n);
    expect((await refusal(alice.append('long', ['other'], { key: 'key-1' }))).code).toBe('IDEMPOTENCY_KEY_REUSED');
    expect((await ok(alice.view('long'))).last_seq).toBe(1000);
  });

  it('two copies of ingest store each key once, without gaps', async () => {
    const copy = startCli(['serve', 'ingest'], { env: stack.env });
    await copy.printed(/is ready/);
    // Each request over NATS goes to either copy.
    const send = async (n: number) => {
      const fields = { ref: 'shared', events: [{ type: 'note', data: n }], idempotency_key: `key-${n}` };
      const { data, error } = await alice.nats('events.append', fields);
      expect(error).toBeUndefined();
      return data;
    };
    try {
      for (const n of upTo(20)) {
        const receipts = await Promise.all([send(n), send(n), send(n), send(n)]);
        expect(receipts.map(({ first_seq }) => first_seq)).toEqual(Array(4).fill(n + 1));
        expect(receipts.filter(({ replayed }) => !replayed)).toHaveLength(1);
      }
      const late = await Promise.all(upTo(20).map(send));
      expect(late).toMatchObject(upTo(20).map((n) => ({ first_seq: n + 1, replayed: true })));
    } finally {
      await copy.stop();
    }
    expect(await alice.data('shared')).toEqual(upTo(20));
  });

  it('with Postgres down, keys come from the log, appends go on, and reads say that they do not know', async () => {
    const reopen = await closeDatabase();
    try {
      await expectReplay('outage', 0);
      expect(await keyed('outage', 30)).toMatchObject({ first_seq: 31, replayed: false });
      expect((await ok(alice.append('new', ['a']))).first_seq).toBe(1);

      const unknown = { status: 503, code: 'UNAVAILABLE', retryable: true, availability: 'unknown' };
      for (const read of [alice.read('outage'), alice.messages('absent'), alice.view('outage'), alice.list()]) {
        expect(await refusal(read)).toMatchObject({ ...unknown, reason: 'query_failed' });
      }
      expect(await alice.tailRefusal('outage')).toMatchObject(unknown);
      expect((await refusal(alice.get('/readyz'))).detail).toContain('replay');
      expect((await alice.get('/healthz')).status).toBe(200);
    } finally {
      await reopen();
    }
    expect(await alice.data('outage')).toEqual(upTo(31).map((n) => `event ${n}`));
  });
});
