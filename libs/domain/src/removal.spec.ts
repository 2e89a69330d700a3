import {
  acquires,
  appends,
  configures,
  erases,
  forgets,
  given,
  holds,
  leaseEnded,
  policy,
  prunes,
  resets,
  rolled,
} from '../../../test/support/given';
import { expiry } from './availability';
import { DAY_MS as DAY, HOUR_MS as HOUR } from './limits';
import { finishErasure, pruneIfAllExpired } from './removal';

const chat = given(policy({ mode: 'none' }), appends(100), appends(200), appends(300));
const finishes =
  (nowMs: number, commit: number, incarnation = chat.session.attributes.incarnation) =>
  ({ session }) =>
    finishErasure(session, { nowMs, incarnation, commit });

describe('a prune that goes by the state alone', () => {
  const window = { message_ttl_days: 1, unit: 'event' } as const;
  const sweeps =
    (nowMs: number) =>
    ({ session }) =>
      pruneIfAllExpired(session, { nowMs, window });

  it('takes every event once the last has expired, and none before that', () => {
    chat.when(sweeps(DAY + 301)).records({ fact: 'pruned', throughSeq: 3, firstCommit: 4, oldest: null });
    chat.when(sweeps(DAY + 300)).changesNothing();
  });

  it('leaves a session on hold alone', () => {
    chat
      .and(holds(350))
      .when(sweeps(2 * DAY))
      .changesNothing();
  });

  it('leaves a fork alone while it is being copied', () => {
    const { attributes, counters } = chat.session;
    expect(sweeps(2 * DAY)({ session: { counters, attributes: { ...attributes, forkingAtMs: 1 } } }).facts).toEqual([]);
  });
});

describe('a prune', () => {
  const seen = chat.session;
  const kept = { seq: 3, firstCommit: 3, atMs: 300, generation: 1, generationEndMs: null };

  it('records what goes, and which event is now the oldest', () => {
    const { attributes } = chat.when(prunes(400, { kept })).records({ fact: 'pruned', throughSeq: 2, firstCommit: 3 });
    expect(attributes.oldest).toEqual({ atMs: 300, generation: 1, generationEndMs: null });
  });

  it('leaves only its own commit when every event goes, and seq goes on', () => {
    chat.when(prunes(400)).records({ fact: 'pruned', throughSeq: 3, firstCommit: 4, oldest: null });
    expect(chat.and(prunes(400)).when(appends(500)).records('history_began').counters.lastSeq).toBe(4);
  });

  it('goes ahead under appends if it keeps an event, and never takes one that it has not seen', () => {
    chat.and(appends(350)).when(prunes(400, { seen, kept })).records({ throughSeq: 2 });
    chat.and(appends(350)).when(prunes(400, { seen })).changesNothing();
  });

  it.each([
    ['a hold', holds(350)],
    ['an erasure', erases(350)],
    ['a reset', resets(350)],
    ['the same prune', prunes(350, { kept })],
    ['a wider prune', prunes(350)],
  ])('yields to %s that came first', (_, step) => {
    chat.and(step).when(prunes(400, { seen, kept })).changesNothing();
  });

  it('leaves a later incarnation of the ref alone', () => {
    chat
      .when(prunes(400, { seen: { ...seen, attributes: { ...seen.attributes, incarnation: 'earlier' } } }))
      .changesNothing();
  });

  it('dates the oldest generation rightly when it also records a due reset', () => {
    const pruned = given(appends(100), appends(200), appends(300), prunes(5 * HOUR, { kept }), appends(6 * HOUR));
    expect(expiry(pruned.session, { message_ttl_days: 1, unit: 'generation' }, DAY + 301)).toBe('some');
  });
});

describe('an erasure', () => {
  it('takes the events and labels, ends the lease, and starts a generation', () => {
    const busy = chat.and(configures(310, { labels: { name: 'Ada' } }), acquires(320));
    const { attributes, counters } = busy.when(erases(400)).records(leaseEnded('erased'), rolled('erased'), 'erased');
    expect(attributes).toMatchObject({
      erased: true,
      removed: { throughSeq: 3, firstCommit: 6 },
      erasure: { done: false },
    });
    expect([attributes.labels, counters.generation, counters.lastSeq]).toEqual([{}, 2, 3]);
  });

  it('is done only when its own bytes are gone, not those of an earlier erasure or incarnation', () => {
    const twice = chat.and(erases(400), appends(500), erases(600));
    twice.when(finishes(700, 4)).changesNothing();
    twice.when(finishes(700, 6, 'earlier')).changesNothing();
    expect(twice.when(finishes(700, 6)).records('erasure_done').attributes.erasure?.done).toBe(true);
    twice.and(finishes(700, 6)).when(finishes(800, 6)).changesNothing();
  });

  it.each([false, true])('with forget: %s needs a session that is not on hold', (forget) => {
    given().when(erases(0, forget)).refuses('NOT_FOUND');
    chat.and(holds(350)).when(erases(400, forget)).refuses('ON_HOLD');
    chat
      .and(holds(350), holds(360, null))
      .when(erases(400, forget))
      .records(...(forget ? ['forgotten'] : ['rolled', 'erased']));
  });

  it('is not undone by a later hold', () => {
    chat.and(erases(400), holds(500)).when(finishes(600, 4)).records('erasure_done');
  });
});

describe('a hold', () => {
  it('creates no session, and commits only a change', () => {
    given().when(holds(0)).refuses('NOT_FOUND');
    chat.when(holds(400, null)).changesNothing();
    chat.and(holds(400)).when(holds(500)).changesNothing();
    chat
      .and(holds(400))
      .when(holds(500, 'audit'))
      .records({ hold: { reason: 'audit' } });
  });
});

describe('the ledger', () => {
  it.each([
    ['its last event was pruned, whatever changed since', chat.and(prunes(1_000), configures(2_000)), 1_000],
    ['it was erased', chat.and(erases(1_000), finishes(2_000, 4)), 1_000],
    [
      'its last change, if it never had an event',
      given(configures(0), configures(1_000, { labels: { changed: 'yes' } })),
      1_000,
    ],
    ['its lease ran out', chat.and(prunes(1_000), acquires(2_000)), 7_000],
  ])('is forgotten ledger_ttl_days after %s', (_, ledger, sinceMs) => {
    ledger.when(forgets(sinceMs + DAY - 1)).changesNothing();
    expect(ledger.and(forgets(sinceMs + DAY)).session).toBeNull();
  });

  it.each([
    ['has events', chat],
    ['was written again', chat.and(prunes(1_000), appends(2_000))],
    ['is on hold', chat.and(prunes(1_000), holds(2_000))],
    ['is still being erased', chat.and(erases(1_000))],
  ])('stays while the session %s', (_, kept) => {
    kept.when(forgets(999 * DAY)).changesNothing();
  });
});
