import {
  acquires,
  appends,
  configures,
  erases,
  given,
  heartbeat,
  holds,
  leaseEnded,
  prunes,
  releases,
  renews,
  resets,
  tokenOf,
  userTurn,
} from '../../../test/support/given';
import { leaseToken } from './lease';
import { limits } from './limits';

const leased = given(appends(0), acquires(0, { ttlMs: 5_000 }));

describe('acquiring', () => {
  it('creates the session, with the settings that it brings', () => {
    const step = acquires(0, { create: { labels: { app: 'chat' } } });
    expect(given().when(step).records('created', 'lease_acquired').attributes.labels).toEqual({ app: 'chat' });
    expect(given(appends(0)).when(step).records('lease_acquired').attributes.labels).toEqual({});
  });

  it('notes where the holder began', () => {
    expect(leased.session.attributes.lease).toMatchObject({ epoch: 1, start: { seq: 1 } });
  });

  it('is refused until the instant of expiry, even to the same holder', () => {
    leased.when(acquires(4_999)).refuses('LEASE_HELD', { holder: 'runner', expires_at: '1970-01-01T00:00:05.000Z' });
    leased.when(acquires(5_000)).records(leaseEnded('expired', { endedAtMs: 5_000 }), { lease: { epoch: 2 } });
  });

  it('displaces the holder by force', () => {
    leased.when(acquires(1, { force: true })).records(leaseEnded('new_holder'), { lease: { epoch: 2 } });
  });
});

describe('renewing', () => {
  it('runs the whole time again', () => {
    expect(leased.when(renews(4_999)).records().counters.leaseExpiresAtMs).toBe(9_999);
  });

  it('is refused at the instant of expiry', () => {
    leased.when(renews(5_000)).refuses('LEASE_EXPIRED');
  });

  it('is refused after a release, also once another holds the lease', () => {
    leased.and(releases(1)).when(renews(2)).refuses('LEASE_EXPIRED');
    leased.and(releases(1), acquires(2)).when(renews(3)).refuses('LEASE_EXPIRED');
  });
});

describe('releasing', () => {
  it('ends the lease, once', () => {
    leased.when(releases(1)).records(leaseEnded('released'));
    leased.and(releases(1)).when(releases(2)).changesNothing();
  });

  it("leaves the next holder's lease alone", () => {
    leased
      .and(acquires(1, { force: true }))
      .when(releases(2))
      .changesNothing();
  });
});

describe('a lost lease', () => {
  it.each([
    ['user_turn', appends(1)],
    ['new_holder', acquires(1, { force: true })],
    ['reset', resets(1)],
    ['erased', erases(1)],
  ])('says %s, for good', (reason, step) => {
    for (const late of [renews(2), appends(2, userTurn, { lease: tokenOf(1) }), renews(60_000)]) {
      leased.and(step).when(late).refuses('SESSION_TAKEN_OVER', { reason });
    }
  });

  it('keeps its reason while it is among the last eight', () => {
    const later = (count: number) =>
      Array.from({ length: count }, (_, i) => [acquires(2), releases(2, tokenOf(i + 2))]).flat();
    const after = (count: number) => leased.and(appends(1), ...later(count)).when(renews(3));
    after(limits.rememberedLeases - 1).refuses('SESSION_TAKEN_OVER', { reason: 'user_turn' });
    after(limits.rememberedLeases).refuses('SESSION_TAKEN_OVER', { reason: 'new_holder' });
  });
});

it.each([
  ['a future epoch', tokenOf(2)],
  ['epoch 0', tokenOf(0)],
  ['a bare epoch', '1'],
  ['nonsense', 'x'],
  ["another session's", leaseToken({ ...leased.session.attributes, salt: 'other' }, 1)],
])('denies a lease that was never granted: %s', (_, lease) => {
  for (const step of [renews(1, lease), releases(1, lease), appends(1, userTurn, { lease })]) {
    leased.when(step).refuses('PERMISSION_DENIED');
    given().when(step).refuses('PERMISSION_DENIED');
  }
});

it.each([
  ['settings', configures(1, { labels: { a: 'b' } })],
  ['a hold', holds(1)],
  ['a prune', prunes(1)],
])('is not disturbed by %s', (_, step) => {
  const { attributes, counters } = leased.and(step).session;
  expect(counters.commit).toBe(3);
  expect([attributes.lease, counters.leaseExpiresAtMs]).toEqual([leased.session.attributes.lease, 5_000]);
});

it('gives renewals in a row one commit, and any other write the next', () => {
  const steps = [
    acquires(0),
    renews(1),
    renews(2),
    renews(3),
    appends(4, heartbeat),
    renews(5),
    renews(6),
    releases(7),
  ];
  const after = steps.map((_, index) => given(...steps.slice(0, index + 1)).session.counters);
  expect(after.map(({ commit }) => commit)).toEqual([1, 2, 2, 2, 3, 4, 4, 5]);
  expect(after.map(({ renewalOnly }) => Number(renewalOnly ?? false))).toEqual([0, 1, 1, 1, 0, 1, 1, 0]);
});
