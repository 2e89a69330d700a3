import { ok, refusal, sessionPath, Tenant, type User } from '../../support/api';

const TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
const CURSOR = expect.stringMatching(/^[\w-]+$/);

let alice: User;
beforeEach(async () => (alice = await new Tenant().user()));

const seqs = (page) => (page.events ?? page.messages).map(({ seq }) => seq);

describe('a page', () => {
  it('has one shape on both routes', async () => {
    const message = { type: 'message', role: 'user', id: 'm1', data: { content: 'Hi' } };
    const heartbeat = { type: 'heartbeat', system: true, data: {} };
    const { session_id, cursor } = await ok(alice.append('main', [message, heartbeat]));

    const place = { cursor: CURSOR, generation: 1, at: TIME };
    const page = {
      ref: 'main',
      title: null,
      redactions: 0,
      session_id,
      generation: 1,
      availability: 'retained',
      reason: null,
      missing: null,
      session_started_at: TIME,
      retention: { policy: 'never_prune', message_ttl_days: null, retained_since: null, source: 'deployment_default' },
      next_cursor: cursor,
      has_more: false,
    };
    const events = [message, heartbeat].map((event, index) => ({ seq: index + 1, ...place, ...event }));
    expect(await ok(alice.read('main'))).toEqual({ ...page, events });
    expect(await ok(alice.messages('main'))).toEqual({ ...page, messages: [events[0]] });
  });

  it('of an unknown session says so, and creates nothing', async () => {
    expect(await ok(alice.read('main'))).toMatchObject({
      session_id: null,
      availability: 'unknown',
      reason: 'session_not_found',
      events: [],
      next_cursor: null,
      has_more: false,
    });
    expect((await refusal(alice.view('main'))).code).toBe('NOT_FOUND');
  });

  it('of a session without events is retained, and its cursor leads to the first', async () => {
    await ok(alice.put(sessionPath('main')));
    const pages = [await ok(alice.read('main')), await ok(alice.read('main', { order: 'desc' }))];
    await ok(alice.append('main', ['a']));

    for (const page of pages) {
      expect(page).toMatchObject({ availability: 'retained', events: [] });
      expect(await alice.data('main', { after: page.next_cursor })).toEqual(['a']);
    }
  });

  it('holds 100 events by default, and 500 at most', async () => {
    await ok(alice.append('main', Array(501).fill('a')));
    expect(await alice.data('main')).toHaveLength(100);
    expect(await alice.data('main', { limit: 500 })).toHaveLength(500);
  });

  it('is partial when the start is unknown, but only for generations that include it', async () => {
    await ok(alice.append('main', ['a'], { create: { start_known: false } }));
    await ok(alice.reset('main'));
    const unknownStart = { availability: 'partial', reason: 'start_unknown', missing: null, session_started_at: null };
    expect(await ok(alice.messages('main'))).toMatchObject(unknownStart);
    expect(await ok(alice.read('main'))).toMatchObject({ availability: 'retained', reason: null });
  });

  it.each([
    ['limit', { limit: 0 }],
    ['limit', { limit: 501 }],
    ['limit', { limit: '1.5' }],
    ['limit', { limit: [1, 2] }],
    ['order', { order: 'newest' }],
    ['from_seq', { from_seq: 0 }],
    ['from_seq', { from_seq: '9'.repeat(20) }],
    ['generation', { generation: 0 }],
    ['generation', { generation: 'latest' }],
    ['type', { type: '' }],
    ['id', { id: Array(101).fill('a') }],
    ['after', { after: 'nonsense' }],
    ['cursor', { cursor: 'a' }],
    ['ref', { ref: 'other' }],
  ])('is refused for a bad %s', async (name, query) => {
    for (const answer of [alice.read('main', query), alice.messages('main', query)]) {
      const { code, detail } = await refusal(answer);
      expect([code, detail.split(' ')[0]]).toEqual(['INVALID_REQUEST', name]);
    }
  });
});

describe('after a reset', () => {
  let first: { cursor: string };
  beforeEach(async () => {
    first = await ok(alice.append('main', ['a']));
    await ok(alice.append('main', ['b']));
    await ok(alice.reset('main'));
  });

  it('events are of the current generation, and messages of all', async () => {
    const { session_id } = await ok(alice.append('main', ['c']));
    expect(await alice.data('main')).toEqual(['c']);
    expect(await alice.data('main', { after: '' })).toEqual(['c']);
    expect(seqs(await ok(alice.messages('main')))).toEqual([1, 2, 3]);
    expect(await ok(alice.read('main', { generation: 1 }))).toMatchObject({ session_id, generation: 2 });
  });

  it('a reader with a position goes on across it', async () => {
    await ok(alice.append('main', ['c']));
    expect(await alice.data('main', { after: first.cursor })).toEqual(['b', 'c']);
    expect(await alice.data('main', { from_seq: 2 })).toEqual(['b', 'c']);
    expect(await alice.data('main', { after: first.cursor, generation: 1 })).toEqual(['b']);
  });

  it('a reader who goes back from the empty generation misses nothing', async () => {
    const { events, next_cursor } = await ok(alice.read('main', { order: 'desc' }));
    expect(events).toEqual([]);
    expect(await alice.data('main', { order: 'desc', after: next_cursor })).toEqual(['b', 'a']);
  });

  it('a future generation is not found', async () => {
    expect((await refusal(alice.read('main', { generation: 3 }))).code).toBe('NOT_FOUND');
  });
});
