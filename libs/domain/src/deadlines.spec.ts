import {
  acquires,
  appends,
  binds,
  configures,
  given,
  heartbeat,
  leaseEnded,
  policy,
  releases,
  renews,
  rolled,
  sweepsResets,
  tokenOf,
  unbinds,
  userTurn,
} from '../../../test/support/given';
import { nextDueAtMs, resetDeadline } from './deadlines';
import { DAY_MS as DAY, HOUR_MS as HOUR } from './limits';

const FOUR = 4 * HOUR;
const idle = policy({ mode: 'idle', idle_seconds: 10 });

describe('the daily reset', () => {
  it('falls at 04:00 UTC unless configured, and not a millisecond before', () => {
    const chat = given(appends(HOUR));
    expect(chat.when(appends(FOUR - 1)).records().counters.generation).toBe(1);
    const { attributes, counters } = chat.when(appends(FOUR)).records(rolled('daily', { lastSeq: 1, endedAtMs: FOUR }));
    expect([counters.generation, attributes.generationStart.firstSeq, counters.lastSeq]).toEqual([2, 2, 2]);
  });

  it('happens once for a turn at 23:00, a heartbeat at 04:30 and a turn at 09:00', () => {
    const night = given(appends(23 * HOUR), appends(DAY + 4.5 * HOUR, heartbeat), appends(DAY + 9 * HOUR));
    expect(night.resetReasons).toEqual(['daily']);
    expect(resetDeadline(night.session)).toEqual({ atMs: 2 * DAY + FOUR, reason: 'daily' });
  });

  it('gives a generation that starts at the hour a whole day', () => {
    expect(resetDeadline(given(appends(FOUR)).session)?.atMs).toBe(DAY + FOUR);
  });

  it('never churns on heartbeats alone', () => {
    const week = [1, 2, 3, 4, 5, 6, 7].map((day) => appends(day * DAY, heartbeat));
    expect(given(...week).resetReasons).toEqual([]);
    expect(given(appends(0), ...week).resetReasons).toEqual(['daily']);
  });

  it('is recorded once by sweeps, however long the session stays untouched', () => {
    const chat = given(appends(0));
    chat.when(sweepsResets(FOUR - 1)).changesNothing();
    chat.when(sweepsResets(9 * DAY)).records(rolled('daily', { endedAtMs: FOUR }));
    chat
      .and(sweepsResets(FOUR))
      .when(sweepsResets(9 * DAY))
      .changesNothing();
  });

  it('shows a reader what a writer would commit', () => {
    const chat = given(appends(0), binds(1), acquires(2));
    expect(chat.readAt(FOUR - 1).counters.generation).toBe(1);
    expect(chat.readAt(DAY).attributes).toEqual(chat.and(appends(DAY, heartbeat)).session.attributes);
    expect(chat.readAt(DAY).counters.generation).toBe(2);
  });

  it('carries labels, settings and bindings over', () => {
    const settings = { labels: { app: 'chat' }, reset: { at_hour: 5 } };
    const chat = given(configures(0, settings), appends(1), binds(2));
    const { attributes } = chat.when(sweepsResets(5 * HOUR)).records(rolled('daily'));
    expect(attributes).toMatchObject(settings);
    expect(Object.values(attributes.bindings)).toEqual(['b1']);
  });

  it('is off in mode none, and so is idle_seconds', () => {
    expect(resetDeadline(given(policy({ mode: 'none', idle_seconds: 1 }), appends(0)).session)).toBeNull();
  });
});

describe('the idle reset', () => {
  it('counts from the latest activity', () => {
    const chat = given(idle, appends(0), appends(9_999));
    chat.when(appends(19_998)).records();
    chat.when(appends(19_999)).records(rolled('idle', { endedAtMs: 19_999 }));
  });

  it('is not postponed by heartbeats or settings', () => {
    const chat = given(idle, appends(0), appends(9_000, heartbeat), configures(9_500));
    expect(resetDeadline(chat.session)).toEqual({ atMs: 10_000, reason: 'idle' });
  });

  it('is postponed by a batch that holds any activity', () => {
    expect(resetDeadline(given(idle, appends(0), appends(9_000, [heartbeat, userTurn])).session)?.atMs).toBe(19_000);
  });

  it('also applies in daily mode, where the earlier of the two decides', () => {
    const both = policy({ idle_seconds: 3600 });
    expect(resetDeadline(given(both, appends(3 * HOUR - 1)).session)).toEqual({ atMs: FOUR - 1, reason: 'idle' });
    expect(resetDeadline(given(both, appends(3 * HOUR + 1)).session)).toEqual({ atMs: FOUR, reason: 'daily' });
  });
});

describe('max_age', () => {
  it.each(['daily', 'idle', 'none'] as const)('counts from the first activity in mode %s', (mode) => {
    const limited = policy({ mode, idle_seconds: 60, max_age_seconds: 10 });
    const chat = given(limited, appends(0, heartbeat), appends(1_000), appends(10_999));
    expect(chat.resetReasons).toEqual([]);
    chat.when(appends(11_000)).records(rolled('max_age'));
  });

  it('beats a lease and an exempt binding, and clears the binding', () => {
    const chat = given(policy({ exempt_bound: true, max_age_seconds: 2 }), appends(0), binds(1), acquires(2));
    chat.when(renews(2_000)).refuses('SESSION_TAKEN_OVER', { reason: 'reset' });
    const { attributes } = chat.when(sweepsResets(2_000)).records(leaseEnded('reset'), rolled('max_age'));
    expect(attributes.bindings).toEqual({});
  });

  it('wins a tie with the daily reset, so the bindings go', () => {
    expect(given(policy({ max_age_seconds: 4 * 3600 }), appends(0), sweepsResets(FOUR)).resetReasons).toEqual([
      'max_age',
    ]);
  });
});

describe('a binding', () => {
  it.each([{}, { mode: 'daily', at_hour: 4 } as const])('exempts nothing under the policy %j', (reset) => {
    given(policy(reset), appends(0), binds(1)).when(appends(FOUR)).records(rolled('daily'));
  });

  it('exempts under exempt_bound, until it is cleared', () => {
    const exempting = policy({ exempt_bound: true, max_age_seconds: 7 * 86_400 });
    const bound = given(exempting, appends(0), binds(1));
    expect(resetDeadline(bound.session)).toEqual({ atMs: 7 * DAY, reason: 'max_age' });
    bound.when(unbinds(DAY)).records('bindings_changed', rolled('daily', { endedAtMs: DAY }));
    given(exempting, appends(0)).when(appends(FOUR)).records(rolled('daily'));
  });
});

describe('a held lease', () => {
  const leased = given(appends(0), acquires(FOUR - 1_000, { ttlMs: HOUR }));

  it('postpones the reset until it runs out', () => {
    const endMs = 5 * HOUR - 1_000;
    expect(leased.readAt(endMs - 1).counters.generation).toBe(1);
    leased.when(sweepsResets(endMs)).records(leaseEnded('expired'), rolled('daily', { endedAtMs: endMs }));
  });

  it('postpones it by one hour at most, however often it is renewed', () => {
    const renewed = leased.and(renews(4.5 * HOUR), appends(5 * HOUR - 1, userTurn, { lease: tokenOf(1) }));
    expect(renewed.resetReasons).toEqual([]);
    renewed.when(renews(5 * HOUR)).refuses('SESSION_TAKEN_OVER', { reason: 'reset' });
  });

  it('lets the reset happen on release', () => {
    leased.when(releases(FOUR + 5)).records(leaseEnded('released'), rolled('daily', { endedAtMs: FOUR + 5 }));
  });

  it('lets it happen before the turn or the holder that takes over', () => {
    leased.when(appends(FOUR + 5)).records(leaseEnded('user_turn'), rolled('daily', { lastSeq: 1 }));
    leased
      .when(acquires(FOUR + 5, { force: true }))
      .records(leaseEnded('new_holder'), rolled('daily'), 'lease_acquired');
  });

  it('cannot be taken out to undo a deadline that has passed', () => {
    given(appends(0)).when(acquires(FOUR)).records(rolled('daily'), 'lease_acquired');
  });

  it('is the next thing due if it runs out first', () => {
    expect(nextDueAtMs(given(appends(0), acquires(1)).session)).toBe(5_001);
    expect(nextDueAtMs(given(appends(0)).session)).toBe(FOUR);
    expect(nextDueAtMs(given(configures(0)).session)).toBeNull();
  });
});

describe('a changed policy', () => {
  it('applies from the next write', () => {
    const chat = given(policy({ mode: 'none' }), appends(0), policy({}));
    expect(chat.readAt(DAY).counters.generation).toBe(1);
    chat.when(appends(DAY)).records(rolled('daily', { lastSeq: 1, endedAtMs: DAY }));
  });

  it('lifts a deadline that is still ahead, and not one that has passed', () => {
    const chat = given(appends(0), policy({ mode: 'none' }));
    expect(resetDeadline(chat.when(appends(FOUR - 1)).records())).toBeNull();
    chat.when(appends(FOUR)).records(rolled('daily'));
    given(appends(0))
      .when(configures(FOUR, { reset: { mode: 'none' } }))
      .records(rolled('daily'), 'configured');
  });
});

it('keeps the time of a session from going backwards with the clock', () => {
  expect(given(appends(5_000)).when(appends(4_000)).records().counters.lastEventAtMs).toBe(5_000);
});
