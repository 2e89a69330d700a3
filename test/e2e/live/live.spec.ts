import { eventually } from '../../support';
import { ok, refusal, sessionPath, type Tail, Tenant, type User } from '../../support/api';

let tenant: Tenant;
let alice: User;
beforeEach(async () => (alice = await (tenant = new Tenant()).user()));

const data = (tail: Tail) => tail.events.map((event) => event.data);
/** The frames in order, with an event as its data. */
const story = (tail: Tail) => tail.frames.map(({ name, body }) => (name === 'event' ? body.data : name));

async function caughtUp(...request: Parameters<User['tail']>) {
  const tail = await alice.tail(...request);
  await tail.until('caught_up');
  return tail;
}

describe('a stream', () => {
  it('sends the backlog, the page without events, and then new events', async () => {
    await ok(alice.append('main', ['a', 'b']));
    const { events, ...page } = await ok(alice.read('main'));
    const tail = await caughtUp('main');
    await ok(alice.append('main', ['c']));
    await tail.until('event', 3);

    expect(story(tail)).toEqual(['a', 'b', 'lease', 'caught_up', 'c']);
    expect(tail.named('caught_up')).toEqual([page]);
    expect(tail.events).toEqual((await ok(alice.read('main'))).events);
    expect(tail.frames.flatMap(({ id }) => id ?? [])).toEqual(tail.events.map(({ cursor }) => cursor));
    expect(tail.response.headers).toMatchObject({
      'content-type': expect.stringMatching(/^text\/event-stream/),
      'x-accel-buffering': 'no',
    });
  });

  it('sends a backlog of many pages whole, whatever the limit', async () => {
    const all = Array.from({ length: 2000 }, (_, n) => `${n}`.padEnd(n % 100 ? 1 : 50_000));
    await ok(alice.append('main', all.slice(0, 1000)));
    await ok(alice.append('main', all.slice(1000)));
    expect(data(await caughtUp('main', { limit: 1 }))).toEqual(all);
  });

  it('waits for a session that does not exist yet, and hears nothing of any other', async () => {
    const tail = await caughtUp('*');
    expect(tail.named('caught_up')).toMatchObject([{ reason: 'session_not_found', next_cursor: null }]);
    await ok(alice.append('other', ['theirs']));
    for (const other of [await tenant.user('bob'), await new Tenant().user()]) await ok(other.append('*', ['theirs']));
    await ok(alice.append('*', ['mine']));
    await tail.until('event');
    expect(story(tail)).toEqual(['lease', 'caught_up', 'mine']);
  });

  it('starts after Last-Event-ID, which wins over `after` and `from_seq`', async () => {
    const { cursor: first } = await ok(alice.append('main', ['a']));
    const { cursor: second } = await ok(alice.append('main', ['b']));
    await ok(alice.append('main', ['c']));

    expect(data(await caughtUp('main', { after: first }))).toEqual(['b', 'c']);
    expect(data(await caughtUp('main', { after: first }, { 'last-event-id': '' }))).toEqual(['b', 'c']);
    expect(data(await caughtUp('main', { after: first }, { 'last-event-id': second }))).toEqual(['c']);
    expect(data(await caughtUp('main', { from_seq: 1 }, { 'last-event-id': second }))).toEqual(['c']);
  });

  it("filters the backlog and new events, without touching another reader's", async () => {
    const batch = ['message', 'tool', 'delta'].map((type) => ({ type, id: type, data: type }));
    await ok(alice.append('main', batch));
    const queries = [{ type: ['message', 'delta'] }, { id: 'delta' }, {}];
    const tails = await Promise.all(queries.map((query) => caughtUp('main', query)));
    await ok(alice.append('main', batch));

    await Promise.all([tails[0].until('event', 4), tails[1].until('event', 2), tails[2].until('event', 6)]);
    const seqs = tails.map(({ events }) => events.map(({ seq }) => seq).join());
    expect(seqs).toEqual(['1,3,4,6', '3,6', '1,2,3,4,5,6']);
  });

  it.each([
    [400, { after: 'nonsense' }],
    [400, { order: 'desc' }],
    [403, { principal: 'bob' }],
    [404, { generation: 2 }],
    [410, { from_seq: 3 }],
  ])('is refused with %d before its first frame for %j', async (status, query) => {
    await ok(alice.append('main', ['a']));
    expect((await alice.tailRefusal('main', query)).status).toBe(status);
  });

  it('ends with a problem when its token expires', async () => {
    const tail = await eventually(async () => (await tenant.user('alice', 'read', 2)).tail('main'));
    await tail.ended;
    expect(tail.frames.at(-1)).toMatchObject({ name: 'problem', body: { status: 401, code: 'UNAUTHENTICATED' } });
  });

  it('ends with a problem when its session is forgotten', async () => {
    await ok(alice.append('main', ['a']));
    const tail = await caughtUp('main');
    await ok(alice.erase('main', { forget: true }));
    await ok(alice.append('main', ['b', 'c']));
    await tail.ended;
    expect(story(tail)).toEqual(['a', 'lease', 'caught_up', 'problem']);
    expect(tail.named('problem')).toMatchObject([{ code: 'DATA_LOSS', resume_cursor: null }]);
  });
});

describe('a reset', () => {
  beforeEach(() => ok(alice.append('main', ['a'])));

  it.each([undefined, 'current', 'all'])(
    'is announced between the generations of a stream of %s',
    async (generation) => {
      const tail = await caughtUp('main', { generation });
      const { session_id } = await ok(alice.reset('main'));
      await ok(alice.append('main', ['b']));
      await tail.until('event', 2);
      expect(story(tail)).toEqual(['a', 'lease', 'caught_up', 'rolled', 'b']);
      expect(tail.named('rolled')).toEqual([{ session_id, generation: 2, reason: 'manual' }]);
    },
  );

  it('ends the events of a stream of one numbered generation', async () => {
    const tail = await caughtUp('main', { generation: 1 });
    await ok(alice.reset('main'));
    await ok(alice.append('main', ['b']));
    await ok(alice.reset('main'));
    await tail.until('rolled', 2);
    expect(data(tail)).toEqual(['a']);
  });

  it('by erasure leaves nothing earlier to a new reader, and an open one goes on', async () => {
    const tail = await caughtUp('main');
    await ok(alice.erase('main'));
    await ok(alice.append('main', ['b']));
    await tail.until('event', 2);
    expect(tail.named('rolled')).toMatchObject([{ reason: 'erased' }]);
    expect(data(await caughtUp('main', { generation: 'all' }))).toEqual(['b']);
  });
});

describe('while writers race', () => {
  it('readers who join at any moment miss nothing, repeat nothing, and see no refused write', async () => {
    const joining: Promise<Tail>[] = [alice.tail('main')];
    const write = async (writer: number) => {
      for (let n = 0; n < 30; n++) {
        const { last_seq } = await ok(alice.append('main', [`${writer}.${n}`]));
        // Another service writes these, so the appends' conditional publishes lose races.
        if (writer === 0) await ok(alice.put(sessionPath('main'), { labels: { n: `${n}` } }));
        if (writer === 1) await refusal(alice.append('main', ['refused'], { expected_seq: last_seq - 1 }));
        if (writer === 2 && n % 3 === 0) joining.push(alice.tail('main'));
      }
    };
    await Promise.all([0, 1, 2, 3].map(write));
    await ok(alice.append('main', ['last']));

    const { events } = await ok(alice.read('main', { limit: 500 }));
    expect(events).toHaveLength(121);
    for (const tail of await Promise.all(joining)) {
      await tail.until('event', 121);
      expect(tail.events).toEqual(events);
    }
  });

  it('a reader who pauses gets everything once it reads on', async () => {
    await ok(alice.append('main', ['first']));
    const tail = await caughtUp('main');
    tail.response.pause();
    for (let n = 0; n < 16; n++) await ok(alice.append('main', Array(10).fill('x'.repeat(100_000))));
    tail.response.resume();

    await tail.until('event', 161);
    expect(tail.events.map(({ seq }) => seq)).toEqual(Array.from({ length: 161 }, (_, n) => n + 1));
  });
});
