import { once } from 'node:events';
import { connect } from 'nats';
import { SessionlogClient } from '#client';
import { eventually, newTenant, sharedStack } from '../../support';

const ALL = 'read write delegate bindings admin';
const turn = (content) => ({ type: 'message', role: 'user', data: { content } });
const range = (length) => Array.from({ length }, (_, index) => index + 1);

async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Reads frames up to and including the first that passes the test. */
async function until(frames, test) {
  const seen = [];
  do seen.push((await frames.next()).value);
  while (!test(seen.at(-1)));
  return seen;
}

let nats, testEnd;
beforeEach(() => void (testEnd = new AbortController()));
afterEach(() => testEnd.abort());
beforeAll(async () => (nats = await connect(sharedStack().connection.nats)));
afterAll(() => nats.close());

describe.each(['HTTP', 'NATS'])('over %s', (transport) => {
  let tenant, client;
  const clientWith = (options) =>
    new SessionlogClient({ ...(transport === 'HTTP' ? { url: sharedStack().url } : { nats }), ...options });
  const tokenFor = (request = {}) => sharedStack().token({ tenant, principal: 'ada', scope: ALL, ...request });

  beforeEach(async () => {
    tenant = newTenant();
    client = clientWith({ token: await tokenFor() });
  });

  it('carries raw data both ways, under an awkward ref', async () => {
    const ref = 'a/b%2F?c=#+ *>😀';
    const texts = ['2512292042121000001', '{ "b": 1.10,\n  "a": "\\ud83d\\u0000" }', 'null', '"]},\\\\"'];
    await client.append(
      ref,
      texts.map((raw) => ({ type: 'message', id: 'a+b &c', raw })),
    );

    const page = await client.read(ref, { raw: true, id: ['a+b &c', 'other'] });
    expect([page.ref, page.events.map(({ raw }) => raw)]).toEqual([ref, texts]);
    expect((await client.history(ref, { raw: true })).messages.map(({ raw }) => raw)).toEqual(texts);
    const followed = await until(client.follow(ref, { raw: true, signal: testEnd.signal }), ({ seq }) => seq === 4);
    expect(followed.map(({ raw }) => raw)).toEqual(texts);
  });

  it('gives refusals their code, status and members', async () => {
    const options = { idempotency_key: 'k', expected_seq: 0 };
    await client.append('main', turn('a'), options);
    expect(await client.append('main', turn('a'), options)).toMatchObject({ replayed: true, last_seq: 1 });
    const conflict = { code: 'SEQ_CONFLICT', status: 409, retryable: false, problem: { last_seq: 1, generation: 1 } };
    await expect(client.append('main', turn('b'), { expected_seq: 0 })).rejects.toMatchObject(conflict);
    await expect(client.getSession('other')).rejects.toMatchObject({ code: 'NOT_FOUND', status: 404 });
    await expect(client.append('main', turn('x'.repeat(64 << 20)))).rejects.toMatchObject({ code: 'TOO_LARGE' });
    await expect(clientWith({ token: 'forged' }).history('main')).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
  });

  it('writes a stream in order, and pages through it', async () => {
    const writer = client.writer('main', { expected_seq: 0 });
    for (const number of range(1_200)) writer.write(turn(number));
    expect(await writer.flush()).toMatchObject({ last_seq: 1_200 });

    const contents = ({ messages }) => messages.map(({ data }) => data.content);
    expect(contents(await client.history('main'))).toEqual(range(1_200));
    expect(contents(await client.history('main', { order: 'desc', limit: 2 }))).toEqual([1_200, 1_199]);
    expect(await client.history('other')).toMatchObject({ availability: 'unknown', reason: 'session_not_found' });
  });

  it('pages backwards without leaving the current generation', async () => {
    await client.append('main', turn('old'));
    await client.reset('main');
    await client.append('main', range(3).map(turn));
    const pages = await collect(client.pages('main', { order: 'desc', limit: 2 }));
    expect(pages.flatMap(({ events }) => events.map(({ seq }) => seq))).toEqual([4, 3, 2]);
  });

  it('pages to the end of the generation that was current, though a reset comes in between', async () => {
    await client.append('main', range(3).map(turn));
    const seqs = [];
    for await (const { events } of client.pages('main', { generation: 'current', limit: 2 })) {
      if (seqs.length === 0) await client.reset('main');
      seqs.push(...events.map(({ seq }) => seq));
    }
    expect(seqs).toEqual([1, 2, 3]);
  });

  it('manages sessions, for another principal too', async () => {
    const bob = clientWith({ token: await tokenFor(), principal: 'bob' });
    const settings = { labels: { app: 'chat' }, reset: { mode: 'none' } };
    expect(await bob.putSession('main', settings)).toMatchObject({ ...settings, principal: 'bob' });
    await bob.append('main', turn('a'), { durability: 'projected' });
    expect((await client.listSessions()).sessions).toEqual([]);
    await eventually(async () => expect((await bob.listSessions({ label: 'app:chat' })).sessions).toHaveLength(1));

    const reader = clientWith({ token: (await bob.createReadToken('main', { ttl_seconds: 600 })).token });
    expect((await reader.read('main')).events).toHaveLength(1);
    expect(await bob.reset('main', { keep_bindings: true })).toMatchObject({ generation: 2 });
    await expect(reader.read('main')).rejects.toMatchObject({ code: 'PERMISSION_DENIED' });
    expect((await bob.listGenerations('main')).generations.map(({ reason }) => reason)).toEqual(['manual', null]);

    expect(await bob.erase('main', { forget: true })).toEqual({ erasure: 'pending' });
    expect(await bob.read('main')).toMatchObject({ availability: 'unknown', events: [] });
    expect((await bob.getPolicy()).retention.policy).toBe('never_prune');
  });

  it('administers a tenant', async () => {
    const { admin } = client;
    const principal = 'auth0|42/x';
    await client.append('main', { type: 'n', raw: '1.10' }, { principal, durability: 'projected' });

    const overrides = { retention: { message_ttl_days: 30 } };
    expect(await admin.dryRunPolicy(overrides)).toEqual({ sessions_affected: 0, events_affected: 0 });
    expect(await admin.getPolicy()).toEqual({});
    expect(await admin.putPolicy(overrides)).toEqual(overrides);
    expect(await admin.putPolicy({ retention: null })).toEqual({});

    expect(await admin.placeHold('main', { principal, reason: 'case 7' })).toMatchObject({ hold_reason: 'case 7' });
    await eventually(async () =>
      expect((await admin.listSessions({ hold: true })).sessions).toMatchObject([{ principal }]),
    );
    expect((await admin.stats({ hours: 1 })).sessions).toMatchObject({ total: 1, held: 1 });
    expect(await admin.getPrincipal(principal)).toEqual({ sessions: 1, held: 1, erasures_pending: 0 });
    expect(await collect(admin.exportPrincipal(principal))).toMatchObject([
      { kind: 'session', session: { ref: 'main' } },
      { kind: 'event', event: { seq: 1, raw: '1.10' } },
    ]);
    expect(await admin.liftHold('main', { principal })).toMatchObject({ hold: false });
    expect(await admin.erasePrincipal(principal)).toEqual({ erased: 1, held: 0 });
    expect((await admin.audit({ action: 'admin.hold.put' })).entries).toMatchObject([{ actor: 'ada', principal }]);

    const revoked = clientWith({ token: await tokenFor({ principal }) });
    await admin.revokeTokens({ principal });
    await eventually(() => expect(revoked.getPolicy()).rejects.toMatchObject({ code: 'UNAUTHENTICATED' }));
  });

  describe('following', () => {
    it('waits for a session, and tells of leases and resets in their place', async () => {
      const frames = client.frames('main', { signal: testEnd.signal });
      await until(frames, ({ kind }) => kind === 'caught_up');

      const { lease } = await client.acquireLease('main', { holder: 'runner' });
      await until(frames, (frame) => frame.lease?.holder === 'runner');
      await client.append('main', turn('a'), { lease });
      await client.releaseLease('main', lease);
      expect(await until(frames, ({ kind }) => kind === 'lease')).toMatchObject([
        { event: { seq: 1 } },
        { lease: null, reason: 'released' },
      ]);

      const { session_id } = await client.reset('main');
      await client.append('main', turn('b'));
      expect(await until(frames, ({ kind }) => kind === 'event')).toMatchObject([
        { kind: 'rolled', session_id, generation: 2, reason: 'manual' },
        { event: { seq: 2 } },
      ]);
    });

    it('misses nothing of the current generation when a reset ends it', async () => {
      await client.append('main', turn(1));
      const events = client.follow('main', { generation: 'current', signal: testEnd.signal });
      await events.next();
      await client.append('main', turn(2));
      await client.reset('main');
      await client.append('main', turn(3));
      expect((await until(events, ({ seq }) => seq === 3)).map(({ seq }) => seq)).toEqual([2, 3]);
    });

    it('tells of the end of each lease, then of the next', async () => {
      await client.acquireLease('main', { holder: 'first' });
      const frames = client.frames('main', { signal: testEnd.signal });
      const told = async (test) =>
        (await until(frames, test)).map(({ kind, lease, reason }) => [kind, lease?.holder, reason]);
      expect((await told(({ kind }) => kind === 'caught_up'))[0]).toEqual(['lease', 'first', null]);

      await client.acquireLease('main', { holder: 'second', force: true });
      expect(await told(({ lease }) => lease)).toEqual([
        ['lease', undefined, 'new_holder'],
        ['lease', 'second', null],
      ]);
      await client.acquireLease('main', { holder: 'third', force: true, ttl_seconds: 1 });
      expect((await told(({ reason }) => reason === 'expired')).at(0)).toEqual(['lease', undefined, 'new_holder']);
    });

    it('outlives its token, and misses and repeats nothing', async () => {
      const shortLived = await tokenFor({ ttlSeconds: 2 });
      const expiring = clientWith({ token: shortLived });
      let tokenCalls = 0;
      const getToken = () => (tokenCalls++ === 0 ? shortLived : tokenFor());
      await client.append('main', turn(1));
      const events = clientWith({ getToken }).follow('main', { signal: testEnd.signal });
      const reading = until(events, ({ data }) => data.content === 'last');

      await eventually(async () => {
        await client.append('main', turn('more'));
        await expect(expiring.getPolicy()).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
        return tokenCalls > 1;
      });
      const { last_seq } = await client.append('main', turn('last'));
      expect((await reading).map(({ seq }) => seq)).toEqual(range(last_seq));
    });

    it('throws at a gap, and goes on from the cursor that accepts it', async () => {
      const { cursor } = await client.append('main', turn('read'));
      await client.append('main', turn('unread'));
      await client.erase('main');
      await client.append('main', turn('new'));

      const error = await client
        .follow('main', { after: cursor })
        .next()
        .catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'DATA_LOSS', problem: { missing: { from_seq: 2, to_seq: 2 } } });
      const resumed = client.follow('main', { after: error.problem.resume_cursor, signal: testEnd.signal });
      expect((await resumed.next()).value.seq).toBe(3);
    });
  });

  describe('withLease', () => {
    const reasons = async () => (await client.listLeases('main')).leases.map(({ reason }) => reason);

    it('renews while the function runs, then flushes its writers and releases', async () => {
      const result = await client.withLease('main', { holder: 'runner', ttl_seconds: 6 }, async (run) => {
        await eventually(async () => (await client.getSession('main')).lease.expires_at > run.expires_at);
        run.writer().write(turn('under the lease'));
        return 'result';
      });
      expect([result, (await client.getSession('main')).last_seq, await reasons()]).toEqual([
        'result',
        1,
        ['released'],
      ]);
    });

    it('releases when the function throws, or the caller aborts', async () => {
      await expect(client.withLease('main', { holder: 'a' }, () => Promise.reject('failed'))).rejects.toBe('failed');
      const controller = new AbortController();
      const running = client.withLease('main', { holder: 'b', signal: controller.signal }, ({ signal }) => {
        controller.abort('enough');
        signal.throwIfAborted();
      });
      await expect(running).rejects.toBe('enough');
      expect(await reasons()).toEqual(['released', 'released']);
    });

    it.each([
      ['user_turn', () => client.append('main', turn('stop'))],
      ['new_holder', () => client.acquireLease('main', { holder: 'runner', force: true })],
      ['reset', () => client.reset('main')],
    ])('aborts at %s, long before a renewal is due', async (reason, takeOver) => {
      const running = client.withLease('main', { holder: 'runner', ttl_seconds: 3_600 }, ({ signal }) =>
        Promise.all([once(new EventTarget(), 'never', { signal }), takeOver()]),
      );
      await expect(running).rejects.toMatchObject({ code: 'SESSION_TAKEN_OVER', problem: { reason } });
    });

    it('aborts when the session is forgotten, long before a renewal is due', async () => {
      const running = client.withLease('main', { holder: 'runner', ttl_seconds: 3_600 }, ({ signal }) =>
        Promise.all([once(new EventTarget(), 'never', { signal }), client.erase('main', { forget: true })]),
      );
      await expect(running).rejects.toMatchObject({ code: expect.stringMatching(/TAKEN_OVER|PERMISSION_DENIED/) });
    });
  });
});
