import { connect, type NatsConnection } from 'nats';
import { SessionlogClient } from '#client';
import { limits } from '#domain';
import { eventually, sharedStack } from '../../support';
import { ok, refusal, Tenant, type User } from '../../support/api';
import { range } from '../retention/shorthand';

const retry = { minDelayMs: 10, maxDelayMs: 50 };
let nats: NatsConnection, user: User, stop: AbortController, running: Promise<void>[];

beforeAll(async () => (nats = await connect(sharedStack().connection.nats)));
afterAll(() => nats.close());
beforeEach(async () => {
  [user, stop, running] = [await new Tenant().user('ada', 'read write feed admin'), new AbortController(), []];
});
afterEach(() => {
  stop.abort();
  return Promise.all(running);
});

describe.each(['HTTP', 'NATS'])('over %s', (transport) => {
  let log: SessionlogClient;
  beforeEach(() => {
    const endpoint = transport === 'HTTP' ? { url: sharedStack().url } : { nats };
    log = new SessionlogClient({ ...endpoint, token: user.token as string, principal: 'ada', retry });
  });

  /** Gives the data of the events that it has handled. */
  function work(options = {}, before: (data: unknown) => void = () => {}) {
    const seen: unknown[] = [];
    const handler = ({ event }) => (before(event.data), seen.push(event.data));
    running.push(log.consume('billing', handler, { kind: 'event', signal: stop.signal, ...options }));
    return seen;
  }
  const until = (status: object) =>
    eventually(async () => expect((await log.admin.listConsumers()).consumers).toMatchObject([status]));

  it('has one active worker, and the next goes on from its cursor', async () => {
    const firstStop = new AbortController();
    await ok(user.append('main', ['a', 'b']));
    const first = work({ worker: 'first', signal: firstStop.signal });
    await until({ name: 'billing', state: 'active', worker: expect.stringMatching(/^first-/), lag: 0 });
    const second = work({ worker: 'second', ttl_seconds: 2 });
    await ok(user.append('main', ['c']));
    await until({ worker: expect.stringMatching(/^first-/), lag: 0, lag_seconds: 0 });

    firstStop.abort();
    await running[0];
    await ok(user.append('main', ['d']));
    await eventually(() => expect([first, second]).toEqual([['a', 'b', 'c'], ['d']]));
  });

  it('tries a change again while its handler throws, and shows that as stuck', async () => {
    let broken = true;
    const onError = jest.fn();
    await ok(user.append('main', ['a', 'bad', 'c']));
    const seen = work({ onError }, (data) => {
      if (data === 'bad' && broken) throw new Error('The database\nis down');
    });
    await eventually(() => onError.mock.calls.length >= 3);
    const { id } = onError.mock.calls[0][1];
    await until({ state: 'stuck', lag: 2, stuck: { change_id: id, error: 'The database is down' } });
    expect(seen).toEqual(['a']);

    broken = false;
    await until({ state: 'active', lag: 0, stuck: null });
    expect(seen).toEqual(['a', 'bad', 'c']);
  });

  it('gets past a change that it is stuck on once that is erased', async () => {
    await ok(user.append('poison', ['bad']));
    await ok(user.append('main', ['good']));
    const seen = work({}, (data) => {
      if (data !== 'good') throw Object.create(null);
    });
    await until({ state: 'stuck' });
    await ok(user.erase('poison'));
    await until({ state: 'active', lag: 0 });
    expect(seen).toEqual(['good']);
  });

  it('starts a new consumer at now, and gives raw data', async () => {
    await ok(user.append('main', ['before']));
    const texts: string[] = [];
    const handler = (change) => texts.push(change.event.raw);
    running.push(log.consume('billing', handler, { start: 'now', raw: true, signal: stop.signal }));
    await until({ state: 'active' });
    await log.append('main', { type: 'usage', raw: '2512292042121000001' });
    await eventually(() => expect(texts).toEqual(['2512292042121000001']));
  });

  it('has the copy dropped whenever the consumer is new, as after a restore, and only then', async () => {
    const dropCopy = jest.fn();
    await ok(user.append('main', ['a']));
    const seen = work({ dropCopy, ttl_seconds: 1 });
    await until({ state: 'active', lag: 0 });
    expect(dropCopy).toHaveBeenCalledTimes(1);
    await ok(user.delete('/v1/admin/consumers/billing'));
    await eventually(() => expect([seen, dropCopy.mock.calls.length]).toEqual([['a', 'a'], 2]));
  });

  it('throws a refusal that trying again cannot help', async () => {
    const consuming = log.consume('billing', () => {}, { kind: 'events' as 'event' });
    await expect(consuming).rejects.toMatchObject({ code: 'INVALID_REQUEST' });
    await until({ state: 'idle', stuck: { change_id: null, error: expect.stringContaining('kind') } });
  });
});

it('brings large data back for a worker that may read it', async () => {
  const tenant = new Tenant();
  const clientOf = async (principal: string, scope: string) =>
    new SessionlogClient({ url: tenant.stack.url, token: (await tenant.user(principal, scope)).token as string });
  const ada = await clientOf('ada', 'read write');
  const { id } = await ada.uploadBlob('main', Buffer.from('"large"'), { content_type: 'application/json' });
  await ok((await tenant.user('ada')).append('main', [{ type: 'message', data_blob: id }]));

  const seen = {};
  for (const scope of ['feed', 'feed read delegate']) {
    const handler = ({ event }) => (seen[scope] = [event.data, event.data_blob]);
    running.push((await clientOf('worker', scope)).consume(scope, handler, { kind: 'event', signal: stop.signal }));
  }
  await eventually(() => expect(seen).toEqual({ feed: [null, id], 'feed read delegate': ['large', undefined] }));
  expect((await ada.search('large')).hits).toEqual([]);
});

describe('a claim', () => {
  const claim = (name: string, worker: string) => user.post(`/v1/feed/consumers/${name}/claim`, { worker });
  const commit = (body: object) => user.post('/v1/feed/consumers/c1/commit', body);

  it('moves the cursor only until another worker has the turn', async () => {
    const [first, { next_cursor: cursor }] = [await ok(claim('c1', 'first')), await ok(user.get('/v1/feed'))];
    expect(await ok(claim('c1', 'second'))).toEqual({ claim: null, cursor: null });
    expect((await refusal(commit({ claim: first.claim, cursor: 'mangled' }))).code).toBe('INVALID_REQUEST');
    await ok(commit({ claim: first.claim, cursor, release: true }));
    expect(await ok(claim('c1', 'second'))).toEqual({ claim: expect.any(String), cursor });
    expect((await refusal(commit({ claim: first.claim, cursor: null }))).code).toBe('LEASE_EXPIRED');
  });

  it("is refused past the tenant's limit, until an admin deletes a consumer", async () => {
    for (const number of range(1, limits.consumers)) await ok(claim(`c${number}`, 'worker'));
    expect((await refusal(claim('extra', 'worker'))).code).toBe('QUOTA_EXCEEDED');
    expect(await ok((await new Tenant().admin()).get('/v1/admin/consumers'))).toEqual({ consumers: [] });
    await ok(user.delete('/v1/admin/consumers/c1'));
    expect((await ok(claim('extra', 'worker'))).claim).not.toBeNull();
  });
});
