import { ok, refusal, sessionPath, Tenant, type User } from '../../support/api';

let alice: User;
beforeEach(async () => (alice = await new Tenant().user()));

const EVENTS = sessionPath('main', '/events');
const event = { type: 'note', data: 1 };

describe('an append', () => {
  it('creates the session, and answers with the place of its batch', async () => {
    const first = await alice.append('main', ['a', 'b']);
    const second = await ok(alice.append('main', ['c']));
    const page = await ok(alice.read('main'));

    expect(first.headers['content-type']).toMatch(/^application\/json/);
    const common = { session_id: page.session_id, generation: 1, replayed: false };
    expect(first.body).toEqual({ ...common, first_seq: 1, last_seq: 2, cursor: page.events[1].cursor });
    expect(second).toEqual({ ...common, first_seq: 3, last_seq: 3, cursor: page.next_cursor });
  });

  it('stores equal content twice', async () => {
    await ok(alice.append('main', [{ ...event, id: 'same' }]));
    await ok(alice.append('main', [{ ...event, id: 'same' }]));
    expect(await alice.data('main')).toEqual([1, 1]);
  });

  it('counts null as absent in every optional field, and as a value in data', async () => {
    const options = { expected_seq: null, expected_generation: null, lease: null, durability: null, create: null };
    await ok(alice.append('main', [{ type: 'note', role: null, id: null, system: null, data: null }], options));

    const [stored] = (await ok(alice.read('main'))).events;
    expect(Object.keys(stored)).toEqual(['seq', 'cursor', 'generation', 'at', 'type', 'data']);
    expect(stored.data).toBeNull();
  });

  it('applies `create` only if it creates the session', async () => {
    await ok(alice.append('main', ['a'], { create: { labels: { app: 'chat' }, reset: { mode: 'none' } } }));
    await ok(alice.append('main', ['b'], { create: { labels: { app: 'other' }, start_known: false } }));
    expect(await ok(alice.view('main'))).toMatchObject({
      labels: { app: 'chat' },
      reset: { mode: 'none' },
      availability: 'retained',
    });
  });

  it.each([undefined, 'application/x-www-form-urlencoded', 'text/plain; charset=utf-8'])(
    'reads the body as JSON under the content type %s',
    async (type) => {
      await ok(alice.request('POST', EVENTS, { body: { events: [event] }, headers: { 'content-type': type } }));
      expect(await alice.data('main')).toEqual([1]);
    },
  );
});

describe('an expectation', () => {
  it('of seq 0 holds only for an empty session', async () => {
    await ok(alice.append('main', ['a', 'b'], { expected_seq: 0, expected_generation: 1 }));
    expect(await refusal(alice.append('main', ['c'], { expected_seq: 0 }))).toEqual({
      type: 'about:blank',
      title: 'Conflict',
      status: 409,
      code: 'SEQ_CONFLICT',
      detail: expect.stringContaining('expected_seq'),
      last_seq: 2,
      generation: 1,
      retryable: false,
    });
  });

  it('that fails creates no session', async () => {
    expect(await refusal(alice.append('main', ['a'], { expected_seq: 1 }))).toMatchObject({ last_seq: 0 });
    expect((await alice.view('main')).status).toBe(404);
  });

  it('is checked in the order lease, generation, seq', async () => {
    const { lease } = await ok(alice.post(sessionPath('main', '/lease'), { holder: 'runner' }));
    await ok(alice.reset('main'));
    const stale = { expected_generation: 1, expected_seq: 9 };

    expect((await refusal(alice.append('main', ['a'], { ...stale, lease }))).code).toBe('SESSION_TAKEN_OVER');
    expect(await refusal(alice.append('main', ['a'], stale))).toMatchObject({
      detail: expect.stringContaining('expected_generation'),
      generation: 2,
    });
  });
});

describe('a malformed append', () => {
  it.each([
    ['events', {}],
    ['events', { events: [] }],
    ['events', { events: event }],
    ['events[1]', { events: [event, null] }],
    ['events[3].type', { events: [event, event, event, { data: 1 }] }],
    ['events[0].type', { events: [{ type: '', data: 1 }] }],
    ['events[0].data', { events: [{ type: 'note' }] }],
    ['events[0].role', { events: [{ ...event, role: 7 }] }],
    ['events[0].system', { events: [{ ...event, system: 'yes' }] }],
    ['events[0].seq', { events: [{ ...event, seq: 1 }] }],
    ['expectedSeq', { events: [event], expectedSeq: 0 }],
    ['expected_seq', { events: [event], expected_seq: '0' }],
    ['expected_seq', { events: [event], expected_seq: -1 }],
    ['durability', { events: [event], durability: 'disk' }],
    ['create.lables', { events: [event], create: { lables: {} } }],
    ['create.reset.mode', { events: [event], create: { reset: { mode: 'weekly' } } }],
    ['ref', { events: [event], ref: 'other' }],
    ['principal', { events: [event], principal: 'bob' }],
    ['idempotency_key', { events: [event], idempotency_key: 'k' }],
    ['__proto__', '{"events":[{"type":"note","data":1}],"__proto__":{"expected_seq":0}}'],
  ])('is refused whole, naming %s', async (field, body) => {
    const { code, detail, retryable } = await refusal(alice.post(EVENTS, body));
    expect({ code, retryable, field: detail.split(' ')[0] }).toEqual({
      code: 'INVALID_REQUEST',
      retryable: false,
      field,
    });
    expect((await alice.view('main')).status).toBe(404);
  });

  it.each([
    ['is absent', undefined],
    ['is cut short', '{"events":[{"type":"note","data":1}'],
    ['goes on after its end', '{"events":[{"type":"note","data":1}]}{}'],
    ['holds data that is not JSON', '{"events":[{"type":"note","data":{"a":01}}]}'],
    ['is an array', '[]'],
    ['is null', 'null'],
    ['is not UTF-8', Buffer.from('{"events":[{"type":"note","data":"é"}]}', 'latin1')],
  ])('is refused when its body %s', async (_, body) => {
    expect((await refusal(alice.post(EVENTS, body))).code).toBe('INVALID_REQUEST');
  });

  it('harms no append that travels with it', async () => {
    const sent = Array.from({ length: 30 }, (_, n) => (n % 3 ? alice.append('main', ['a']) : alice.post(EVENTS, '{')));
    const statuses = (await Promise.all(sent)).map(({ status }) => status);
    expect(statuses).toEqual(statuses.map((_, n) => (n % 3 ? 200 : 400)));
    expect(await alice.data('main')).toHaveLength(20);
  });
});

describe('racing writers', () => {
  it('get gapless numbers and a time that never goes back, with each batch in one piece', async () => {
    const batches = Array.from({ length: 120 }, (_, n) => ['x', 'y', 'z'].slice(n % 3).map((part) => n + part));
    const receipts = await Promise.all(batches.map((batch) => ok(alice.append('main', batch))));
    const { events } = await ok(alice.read('main', { limit: 500 }));

    expect(events.map(({ seq }) => seq)).toEqual(batches.flat().map((_, index) => index + 1));
    const stored = receipts.map(({ first_seq, last_seq }) => events.slice(first_seq - 1, last_seq));
    expect(stored.map((batch) => batch.map(({ data }) => data))).toEqual(batches);
    expect(stored.map((batch) => batch.at(-1).cursor)).toEqual(receipts.map(({ cursor }) => cursor));
    const times = events.map(({ at }) => at);
    expect(times).toEqual(times.toSorted());
  });

  it('that expect the same seq have one winner', async () => {
    const race = Array.from({ length: 20 }, (_, n) => alice.append('main', [`${n}`], { expected_seq: 0 }));
    const statuses = (await Promise.all(race)).map(({ status }) => status);
    expect(statuses.toSorted()).toEqual([200, ...Array(19).fill(409)]);
    expect(await alice.data('main')).toEqual([`${statuses.indexOf(200)}`]);
  });
});
