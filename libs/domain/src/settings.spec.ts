import {
  acquires,
  appends,
  configures,
  erases,
  given,
  patches,
  holds,
  policy,
  resets,
  rolled,
} from '../../../test/support/given';
import { resetDeadline } from './deadlines';
import { DAY_MS as DAY } from './limits';

describe('settings', () => {
  it('are replaced whole', () => {
    const chat = given(configures(0, { labels: { a: '1' }, reset: { mode: 'none' } }));
    const { attributes } = chat.when(configures(1, { labels: { b: '2' } })).records('configured');
    expect([attributes.labels, attributes.reset]).toEqual([{ b: '2' }, {}]);
  });

  it('fix start_known at creation', () => {
    const late = given(configures(0, { start_known: false }));
    expect(late.when(configures(1, { labels: { a: 'b' } })).records('configured').attributes.startKnown).toBe(false);
    late.when(configures(1, { start_known: false })).changesNothing();
    late.when(configures(1, { start_known: true })).refuses('INVALID_REQUEST');
  });

  it("need idle_seconds for mode idle, their own or the tenant's", () => {
    const idle = configures(0, { reset: { mode: 'idle' } });
    given().when(idle).refuses('INVALID_REQUEST');
    given(policy({ idle_seconds: 5 }))
      .when(idle)
      .records('created');
  });
});

describe("the tenant's max_age_seconds", () => {
  const tenant = given(policy({ max_age_seconds: 60 }));

  it.each([61, null])('cannot be replaced by %s', (max_age_seconds) => {
    const settings = { reset: { max_age_seconds } };
    tenant.when(configures(0, settings)).refuses('INVALID_REQUEST');
    tenant.when(acquires(0, { create: settings })).refuses('INVALID_REQUEST');
    tenant.and(appends(0)).when(configures(1, settings)).refuses('INVALID_REQUEST');
  });

  it.each([60, 59])('can be replaced by %i', (max_age_seconds) => {
    const { session } = tenant.and(configures(0, { reset: { max_age_seconds } }), appends(0));
    expect(resetDeadline(session)?.atMs).toBe(max_age_seconds * 1000);
  });

  it('binds a session in mode none, and one that chose a longer age earlier', () => {
    const settings = { reset: { mode: 'none', max_age_seconds: 600 } } as const;
    const { session } = given(configures(0, settings), policy({ max_age_seconds: 60 }), appends(0));
    expect(resetDeadline(session)).toEqual({ atMs: 60_000, reason: 'max_age' });
  });
});

describe('a manual reset', () => {
  it('needs a session', () => {
    given().when(resets(0)).refuses('NOT_FOUND');
  });

  it('follows a reset that was due, since readers have already seen that generation', () => {
    given(appends(0))
      .when(resets(DAY))
      .records(rolled('daily'), rolled('manual', { generation: 2, firstSeq: 2, lastSeq: 1 }));
  });
});

it.each([
  ['an append', appends(2), false],
  ['settings', configures(2), false],
  ['a lease', acquires(2), false],
  ['a hold', holds(2), true],
])('lists an erased session again only once its owner writes: %s', (_, step, erased) => {
  expect(given(appends(0), erases(1), step).session.attributes.erased).toBe(erased);
});

describe('a patch', () => {
  const titled = () => given(configures(0, { title: 'Trip', labels: { a: '1' }, reset: { mode: 'none' } }));

  it('changes what it names, and leaves the rest', () => {
    const { attributes } = titled()
      .when(patches(1, { labels: { a: null, b: '2' } }))
      .records('configured');
    expect([attributes.title, attributes.labels, attributes.reset]).toEqual(['Trip', { b: '2' }, { mode: 'none' }]);
  });

  it('stores nothing if all is as it says', () => {
    titled()
      .when(patches(1, { title: 'Trip', labels: { absent: null } }))
      .changesNothing();
  });

  it('checks the overrides as they are after the merge', () => {
    titled()
      .when(patches(1, { reset: { mode: 'idle' } }))
      .refuses('INVALID_REQUEST');
  });
});
