import { outline } from '#json';
import { acquires, appends, event, given, heartbeat, leaseEnded, tokenOf, userTurn } from '../../../test/support/given';
import { classify as classifyBy, type NewEvent } from './fence';

const classify = (events: NewEvent[]) => classifyBy(events, outline);

const bodies = {
  assistant: { content: 'Done' },
  toolResult: { toolCallId: 'c1', toolName: 'grep', isError: false, content: [] },
  bashExecution: { command: 'ls', output: '', cancelled: false, truncated: false },
};
const entry = (role: string, data: unknown, more = {}) => event('message', data, { role, id: 'm1', ...more });
const answer = entry('assistant', bodies.assistant);
const compaction = event('compaction');

describe('a runner entry', () => {
  describe.each(Object.entries(bodies))('of role %s', (role, body) => {
    it('may be the data, or its message', () => {
      const shapes = [body, { ...body, role }, { message: body }, { ...body, message: 'a string' }];
      expect(classify(shapes.map((data) => entry(role, data)))).toBe('runner_entries');
    });

    it.each(Object.keys(body))('needs %s, of the right type', (field) => {
      for (const value of [undefined, null, 1]) {
        expect(classify([entry(role, { ...body, [field]: value })])).toBe('foreign_write');
      }
    });

    it('names no other role', () => {
      expect(classify([entry(role, { ...body, role: 'user' })])).toBe('foreign_write');
      expect(classify([entry(role, { message: { ...body, role: 'user' } })])).toBe('foreign_write');
    });
  });

  it.each([
    ['no id', entry('assistant', bodies.assistant, { id: undefined })],
    ['a blank id', entry('assistant', bodies.assistant, { id: ' \t' })],
    ['another type', entry('assistant', bodies.assistant, { type: 'note' })],
    ['no role', entry('assistant', bodies.assistant, { role: undefined })],
    ['an unknown role', entry('constructor', bodies.assistant)],
    ['null data', entry('assistant', null)],
    ['an array as data', entry('assistant', [bodies.assistant])],
    ['an empty message beside good fields', entry('assistant', { ...bodies.assistant, message: {} })],
    ['a blank tool name', entry('toolResult', { ...bodies.toolResult, toolName: ' ' })],
    ['a string as tool content', entry('toolResult', { ...bodies.toolResult, content: 'text' })],
    ['a blank command', entry('bashExecution', { ...bodies.bashExecution, command: '' })],
  ])('is not one with %s', (_, candidate) => {
    expect(classify([candidate])).toBe('foreign_write');
  });
});

describe.each([false, true])('while a lease with exclusive: %s is held', (exclusive) => {
  const leased = given(appends(0), acquires(0, { exclusive }));

  it.each([
    ['a user turn', [userTurn], 'user_turn', 'user_turn'],
    ['a user turn among other things', [compaction, answer, userTurn], 'user_turn', 'user_turn'],
    ['system events', [heartbeat, { ...userTurn, system: true }], 'goes on', 'goes on'],
    ['runner entries and system events', [answer, heartbeat], 'goes on', 'refused'],
    ['a runner entry and a compaction', [answer, compaction], 'foreign_write', 'refused'],
    ["a user's event that is no message", [event('typing', {}, { role: 'user' })], 'foreign_write', 'refused'],
  ])('an append without it holds %s', (_, events, byDefault, ifExclusive) => {
    const [outcome, expected] = [leased.when(appends(1_000, events)), exclusive ? ifExclusive : byDefault];
    if (expected === 'refused') return outcome.refuses('LEASE_HELD', { holder: 'runner' });
    const { counters } = expected === 'goes on' ? outcome.records() : outcome.records(leaseEnded(expected));
    expect(counters).toMatchObject({
      lastSeq: 1 + events.length,
      leaseExpiresAtMs: expected === 'goes on' ? 5_000 : null,
    });
  });

  it('an append with it may hold anything, and renews it', () => {
    const step = appends(1_000, [compaction, userTurn], { lease: tokenOf(1) });
    expect(leased.when(step).records().counters.leaseExpiresAtMs).toBe(6_000);
  });

  it('the fence is gone at the instant of expiry', () => {
    leased.when(appends(5_000, compaction)).records(leaseEnded('expired'));
  });
});

it('checks the lease, then the generation, then the seq', () => {
  const stale = { expectedGeneration: 9, expectedSeq: 9 };
  const leased = given(appends(0), acquires(0));
  leased.when(appends(5_000, answer, { ...stale, lease: tokenOf(1) })).refuses('LEASE_EXPIRED');
  leased
    .when(appends(1, userTurn, stale))
    .refuses('SEQ_CONFLICT', { detail: expect.stringContaining('expected_generation') });
  leased.when(appends(1, userTurn, { expectedSeq: 0 })).refuses('SEQ_CONFLICT', { last_seq: 1, generation: 1 });
});
