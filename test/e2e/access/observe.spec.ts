import { eventually, freePort, startCli, startStack, type PrivateStack } from '../../support';
import { ok, pauseProjector, refusal, sessionPath, Tenant, User } from '../../support/api';

let stack: PrivateStack;
let operator: User;

beforeAll(async () => {
  const port = await freePort();
  const env = { SESSIONLOG_LOG_LEVEL: 'debug', SESSIONLOG_METRICS_PORT: `${port}`, SESSIONLOG_SWEEP_SECONDS: '0.5' };
  stack = await startStack({ env });
  operator = new User({ url: `http://127.0.0.1:${port}`, connection: stack.connection });
});
afterAll(() => stack.stop());

const logLines = () => (stack.up.stderr().match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
const linesOf = (id: string, count: number) =>
  eventually(() => {
    const lines = logLines().filter(({ request_id }) => request_id === id);
    return lines.length >= count && lines;
  });

async function metric(series: string) {
  const line = (await operator.get('/metrics')).text.split('\n').find((text) => text.startsWith(`${series} `));
  return line === undefined ? undefined : Number(line.slice(series.length));
}

describe('a request id', () => {
  it.each([
    ['POST', 'events.append', { events: [{ type: 'note', data: 1 }] }],
    ['GET', 'events.read', undefined],
  ])('of a %s is sent back, and logged by the gateway and by the service', async (method, operation, body) => {
    const alice = await new Tenant(stack).user();
    const id = `trace-${method}`;
    const answer = await alice.request(method, sessionPath('main', '/events'), {
      body,
      headers: { 'x-request-id': id },
    });

    expect(answer.headers['x-request-id']).toBe(id);
    expect(await linesOf(id, 2)).toMatchObject([
      { operation, code: 'OK' },
      { method, route: '/v1/sessions/:ref/events', status: 200 },
    ]);
  });

  it.each([undefined, 'not "fit" for a log', 'x'.repeat(129)])(
    'is made up when none that is fit is given (%#)',
    async (given) => {
      const alice = await new Tenant(stack).user();
      const id = (await alice.get(sessionPath('main'), {}, { 'x-request-id': given })).headers[
        'x-request-id'
      ] as string;
      expect(id).toMatch(/^[\w-]{1,30}$/);
      expect(await linesOf(id, 2)).toMatchObject([{ code: 'NOT_FOUND' }, { status: 404 }]);
    },
  );

  it('of a stream reaches the service too', async () => {
    const alice = await new Tenant(stack).user();
    const tail = await alice.tail('main', {}, { 'x-request-id': 'trace-stream' });
    tail.close();
    expect(tail.response.headers['x-request-id']).toBe('trace-stream');
    expect((await linesOf('trace-stream', 1))[0]).toMatchObject({ operation: 'events.read', code: 'OK' });
  });

  it('may come from a caller over NATS', async () => {
    await (await new Tenant(stack).user()).nats('policy.get', { request_id: 'trace-nats' });
    expect(await linesOf('trace-nats', 1)).toMatchObject([{ operation: 'policy.get', code: 'OK' }]);
  });
});

it('no token, payload or name reaches the log or the metrics, even at the debug level', async () => {
  const user = await new Tenant(stack, 'private-tenant').user('private-principal');
  const ref = 'private-ref';
  await ok(user.append(ref, ['private-payload'], { key: 'private-key', create: { labels: { a: 'private-label' } } }));
  const { token: access_token } = await ok(user.post(sessionPath(ref, '/read-tokens')));
  const browser = new User(stack);

  await ok(browser.read(ref, { access_token }));
  const tail = await browser.tail(ref, { access_token });
  await tail.until('event');
  tail.close();
  const problems = await Promise.all([
    refusal(browser.read(ref, { access_token: user.token })),
    refusal(browser.read(ref, { access_token, limit: 0 })),
    refusal(browser.get('/v1/no-such-route', { access_token })),
    refusal(browser.get('/v1/sessions/%FF/events', { access_token })),
    refusal(new User(stack, `${user.token}x`).read(ref)),
    refusal(user.post(sessionPath(ref, '/events'), '{"events":[{"data":"private-payload"')),
    user.nats('events.read', { ref, limit: 'private-payload' }),
  ]);
  await user.get('/v1/policy', {}, { 'x-request-id': 'last' });
  await linesOf('last', 2);

  const said = stack.output() + (await operator.get('/metrics')).text + JSON.stringify(problems);
  for (const secret of ['private-', user.token.split('.')[2], access_token.split('.')[2]]) {
    expect(said).not.toContain(secret);
  }
});

describe('the metrics', () => {
  it("are on the operator's port only, beside its health routes", async () => {
    expect((await new User(stack).get('/metrics')).status).toBe(404);
    for (const path of ['/metrics', '/healthz', '/readyz']) expect((await operator.get(path)).status).toBe(200);
  });

  it('count requests by operation and code, lost races, and sweeps', async () => {
    const alice = await new Tenant(stack).user();
    const conflicts = await metric('sessionlog_write_conflicts_total');
    await refusal(alice.append('main', ['a'], { expected_seq: 1 }));
    expect(
      await metric('sessionlog_request_duration_seconds_count{operation="events.append",code="SEQ_CONFLICT"}'),
    ).toBe(1);
    await eventually(async () =>
      /^sessionlog_sweep_duration_seconds_count\{.*\} [1-9]/m.test((await operator.get('/metrics')).text),
    );

    const copy = startCli(['serve', 'session-lifecycle'], { env: stack.env });
    await copy.printed(/is ready/);
    await eventually(async () => {
      await ok(alice.append('main', ['a']));
      await ok(alice.reset('main'));
      return (await metric('sessionlog_write_conflicts_total')) > conflicts;
    }).finally(() => copy.stop());
  });

  it('follow the open streams', async () => {
    const tail = await (await new Tenant(stack).user()).tail('main');
    await eventually(async () => (await metric('sessionlog_open_streams')) === 1);
    tail.close();
    await eventually(async () => (await metric('sessionlog_open_streams')) === 0);
  });

  it("follow the projection's lag", async () => {
    const alice = await new Tenant(stack).user();
    const lag = () => metric('sessionlog_projection_lag{shard="0"}');
    await eventually(async () => (await lag()) === 0);
    const resume = await pauseProjector(stack);
    for (const text of ['a', 'b']) await ok(alice.append('main', [text]));
    expect(await lag()).toBe(2);
    await resume();
    await eventually(async () => (await lag()) === 0);
  });
});
