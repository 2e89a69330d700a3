import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect as connectTcp, type Socket } from 'node:net';
import { connect } from 'nats';
import { specOf } from '#contracts';
import { digest } from '#domain';
import { eventually, type PrivateStack, startCli, startStack } from '../support';
import { natsRequest, ok, pauseProjector, sessionPath, sql, Tenant, User } from '../support/api';
import { answerOf } from '../support/http';
import { withNats, without } from '../support/stored';

jest.setTimeout(240_000);

const MIB = 2 ** 20;

let stack: PrivateStack;
let [noisy, quiet]: Tenant[] = [];
let [mallory, alice]: User[] = [];

beforeAll(async () => {
  stack = await startStack({ env: { SESSIONLOG_MAX_STREAMS: '2', SESSIONLOG_TENANT_MAX_STREAMS: '6' } });
});
beforeEach(async () => {
  [noisy, quiet] = [new Tenant(stack), new Tenant(stack)];
  [mallory, alice] = [await noisy.user('mallory'), await quiet.user()];
});
afterAll(() => stack.stop());

const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));

/** Counts the messages on a subject of the services' account while `work` runs. */
function counting(subject: string, work: () => Promise<unknown>): Promise<number> {
  return withNats(stack, async (connection) => {
    const subscription = connection.subscribe(subject, { callback() {} });
    await connection.flush().then(work);
    await connection.flush();
    return subscription.getReceived();
  });
}

describe('pages that nobody reads', () => {
  function askWithoutReading(requests: number, path = sessionPath('main', '/events'), { token } = mallory): Socket {
    const socket = connectTcp(Number(new URL(stack.url).port), '127.0.0.1').on('error', () => undefined);
    const head = `GET ${path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${token}\r\n\r\n`;
    socket.pause().write(head.repeat(requests));
    return socket;
  }

  it("keep the process under 450 MiB, time out, and leave another tenant's pages alone", async () => {
    for (const user of [mallory, alice]) await ok(user.append('main', ['x'.repeat(4_000_000)]));
    const sockets = times(150, () => askWithoutReading(3));
    await Promise.any(sockets.map((socket) => once(socket, 'readable')));

    // It gets its turn only after the unread ones have been cut off or refused.
    const own = eventually(async () => ok(mallory.read('main')), { timeoutMs: 120_000 });
    for (let read = 0; read < 10; read++) expect(await alice.data('main')).toHaveLength(1);
    await own;
    for (const socket of sockets) socket.destroy();
    if (process.platform !== 'linux') return;
    const peakKib = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${stack.up.child.pid}/status`, 'utf8'))[1]);
    expect(peakKib / 1024).toBeLessThan(450);
  });

  it('time out as the last page of an export too', async () => {
    await ok(mallory.append('main', ['x'.repeat(7_000_000)], { durability: 'projected' }));
    const admin = await noisy.admin();
    const sockets = times(8, () => askWithoutReading(1, '/v1/admin/principals/mallory/export', admin));
    await Promise.all(sockets.map((socket) => once(socket, 'readable')));
    await eventually(() => ok(mallory.read('main')), { timeoutMs: 60_000 });
    for (const socket of sockets) socket.destroy();
  });
});

describe('uploads that stall before their last byte', () => {
  const body = Buffer.from(JSON.stringify({ events: [{ type: 'blob', data: 'x'.repeat(7 * MIB - 100) }] }));

  function stall(token?: string) {
    const headers = { 'content-length': body.length, ...(token && { authorization: `Bearer ${token}` }) };
    const upload = request(`${stack.url}/v1/sessions/main/events`, { method: 'POST', headers }).on(
      'error',
      () => undefined,
    );
    upload.write(body.subarray(0, -1));
    const closed = new Promise((resolve) => upload.on('close', resolve));
    return { closed, answer: once(upload, 'response').then(([response]) => answerOf(response)) };
  }

  it.each([undefined, 'forged'])('with the token %s are refused unread, and then cut off', async (token) => {
    const uploads = times(19, () => stall(token));
    for (const { answer } of uploads) expect((await answer).status).toBe(401);
    await ok(alice.append('main', ['x'.repeat(6 * MIB)]));
    await Promise.all(uploads.map(({ closed }) => closed));
  });

  it("take only their tenant's share, which is free again after the deadline", async () => {
    const uploads = times(19, () => stall(mallory.token));
    const large = times(4, (index) => ok(alice.append(`s${index}`, ['x'.repeat(6 * MIB)])));
    const served = Promise.all([...large, ok(mallory.append('small', ['hello']))]).then(() => 'the others');
    expect(await Promise.race([served, ...uploads.map(({ answer }) => answer)])).toBe('the others');

    for (const { answer } of uploads) expect((await answer).body).toMatchObject({ retryable: true });
    expect(await ok(mallory.append('main', ['x'.repeat(6 * MIB)]))).toMatchObject({ first_seq: 1 });
  });
});

it("refuses a tenant's bytes over NATS past its share, and not another's", async () => {
  const pattern = 'sessionlog.v1.events.append';
  const data = {
    token: mallory.token,
    ref: 'main',
    durability: 'projected',
    events: [{ type: 'blob', data: 'x'.repeat(4 * MIB) }],
  };
  const sent = Buffer.from(JSON.stringify({ id: '1', pattern, data }));
  await Promise.all([mallory, alice].map((user) => ok(user.append('main', ['first']))));
  const connection = await connect(stack.connection.nats);

  const resumeProjector = await pauseProjector(stack);
  const pending = times(
    24,
    async () => (await connection.request(pattern, sent, { timeout: 60_000 })).json<{ response }>().response,
  );
  try {
    expect((await Promise.race(pending)).error).toMatchObject({ code: 'RATE_LIMITED' });
    expect(await alice.nats('events.append', { ...data, token: alice.token, durability: 'log' })).toMatchObject({
      ok: true,
    });
  } finally {
    await resumeProjector();
    await Promise.all(pending).finally(() => connection.close());
  }
});

describe('7 MB of JSON', () => {
  const shapes = {
    objects: `[${'{},'.repeat(2_300_000)}{}]`,
    members: `{${times(600_000, (index) => `"${index}":0`).join()}}`,
    nesting: `${'{"a":0,"b":'.repeat(120)}"${'\\n'.repeat(3_000_000)}"${'}'.repeat(120)}`,
  };

  it.each(Object.keys(shapes))('of %s is replayed when it is retried with one more space', async (shape) => {
    const send = (data: string) =>
      ok(
        mallory.request('POST', sessionPath('main', '/events'), {
          body: `{"events":[{"type":"t","data":${data}}]}`,
          headers: { 'idempotency-key': 'k' },
        }),
      );
    const first = await send(shapes[shape]);
    expect(await send(shapes[shape].replace(',', ', '))).toEqual({ ...first, replayed: true });
  });

  it.each(['events.append', 'session.put'])("outside an event's data is never built for %s", async (operation) => {
    const text = (token: string) => `{"data":{"ref":"main","labels":${shapes.objects},"token":"${token}"},"id":"7"}`;
    expect(JSON.parse(await natsRequest(stack, operation, text(mallory.token)))).toMatchObject({
      id: '7',
      response: { error: { code: 'TOO_LARGE' } },
    });
  });
});

it('carries out a small erasure before a large one that came first', async () => {
  for (let batch = 0; batch < 12; batch++)
    await Promise.all(times(50, (index) => ok(mallory.append(`s${batch}-${index}`, ['a']))));
  await ok(alice.append('main', ['a']));
  const pendingOf = async ({ name }: Tenant) =>
    (await sql(stack, 'SELECT FROM disposals WHERE tenant_hash = $1 AND NOT done', [digest(name)])).length;

  await without('disposal', stack, async () => {
    await ok((await noisy.admin()).delete('/v1/admin/principals/mallory'));
    await ok(alice.erase('main'));
    await eventually(async () => (await pendingOf(quiet)) === 1);
  });
  await eventually(async () => (await pendingOf(quiet)) === 0, { everyMs: 5 });
  const untouched = await sql(stack, 'SELECT FROM disposals WHERE tenant_hash = $1 AND due_at = 0', [
    digest(noisy.name),
  ]);
  expect(untouched.length).toBeGreaterThan(0);
  await eventually(async () => (await pendingOf(noisy)) === 0, { timeoutMs: 120_000 });
});

it('sweeps only the tenant whose admin asks', async () => {
  const admins = [await noisy.admin(), await quiet.admin()];
  const stored = async ({ name }: Tenant) =>
    (await sql(stack, 'SELECT FROM sessions WHERE tenant_hash = $1 AND removed_through = 0', [digest(name)])).length;
  for (const user of [mallory, alice]) await ok(user.append('main', ['old'], { durability: 'projected' }));
  const sweeps = () => sql(stack, "SELECT started_at FROM sweeps WHERE tenant_hash = ''");
  const before = await sweeps();
  for (const admin of admins)
    await ok(admin.put('/v1/admin/policy', { retention: { message_ttl_days: 1e-9, prune_grace_hours: 0 } }));

  await ok(admins[0].post('/v1/admin/sweep'));
  await eventually(async () => (await ok(admins[0].get('/v1/admin/stats'))).last_sweep?.events_pruned === 1);
  expect(await sweeps()).toEqual(before);
  expect([await stored(noisy), await stored(quiet)]).toEqual([0, 1]);
});

it('asks the services a few times for a flood of probes', async () => {
  const probe = async () => expect((await new User(stack).get('/readyz')).status).toBe(200);
  // Each of the four services looks at the log when it is asked.
  const looks = await counting('$JS.API.STREAM.INFO.SESSIONLOG_LOG_0', () => Promise.all(times(200, probe)));
  expect(looks).toBeGreaterThanOrEqual(4);
  expect(looks).toBeLessThan(4 * 40);
});

it("keeps the gateway's requests off the link to NATS while their service's only copy is in the same process", async () => {
  const subject = 'sessionlog.v1.policy.get';
  expect(await counting(subject, () => ok(alice.get('/v1/policy')))).toBe(0);
  expect(await counting(subject, () => alice.nats('policy.get'))).toBe(1);

  const isShared = async () => (await counting(subject, () => ok(alice.get('/v1/policy')))) === 1;
  const copy = startCli(['serve', specOf('policy.get').service], { env: stack.env });
  await eventually(isShared).finally(() => copy.stop());
  await eventually(async () => !(await isShared()));
});

it("keeps what it knows of one tenant's tokens when another revokes", async () => {
  const admin = await noisy.admin();
  await ok(alice.get('/v1/policy'));
  const own = `principal.${digest(quiet.name, 'alice')}`;
  const lookups = await withNats(stack, async (connection) => {
    const seen: string[] = [];
    connection.subscribe('$JS.API.STREAM.MSG.GET.KV_sessionlog_revocations', {
      callback: (_, message) => seen.push(message.string()),
    });
    await connection.flush();
    for (let round = 0; round < 20; round++) {
      await ok(admin.post('/v1/admin/tokens/revoke', { jti: `token-${round}` }));
      await ok(alice.get('/v1/policy'));
    }
    await connection.flush();
    return seen;
  });
  expect(lookups.length).toBeGreaterThan(0);
  expect(lookups.filter((lookup) => lookup.includes(own))).toEqual([]);
});

it("gives each read token streams of its own, and all of them half of the tenant's", async () => {
  await ok(alice.append('main', ['shared']));
  const viewer = async () => new User(stack, (await ok(alice.post(sessionPath('main', '/read-tokens'), {}))).token);
  const [first, second] = [await viewer(), await viewer()];
  const refusalOf = async (user: User) => (await user.tailRefusal('main')).detail;

  const tails = [await first.tail('main'), await first.tail('main'), await second.tail('main')];
  expect(await refusalOf(first)).toBe('A read token may have 2 open streams.');
  expect(await refusalOf(second)).toBe("A tenant's read tokens may have 3 open streams.");
  const bob = await quiet.user('bob');
  tails.push(await alice.tail('main'), await alice.tail('main'), await bob.tail('main'));
  expect(await refusalOf(bob)).toBe('A tenant may have 6 open streams.');
  tails.push(await mallory.tail('main'));
  for (const tail of tails) tail.close();
  (await eventually(() => second.tail('main'))).close();
});
