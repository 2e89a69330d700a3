import {
  acquires,
  appends,
  given,
  heartbeat,
  leaseEnded,
  releases,
  renews,
  stops,
  tokenOf,
} from '../../../test/support/given';

const stopping = () => given(acquires(0, { ttlMs: 60_000 }), stops(1_000, 5_000));
const appendsWithLease = (atMs: number) => appends(atMs, heartbeat, { lease: tokenOf(1) });

it('lets the holder write until the instant that its grace ends', () => {
  stopping().when(appendsWithLease(5_999)).records('history_began');
  stopping().when(appendsWithLease(6_000)).refuses('SESSION_TAKEN_OVER', { reason: 'stopped' });
});

it('is not put off by a renewal, an append or a later stop', () => {
  const { session } = stopping().and(renews(2_000), appendsWithLease(3_000), stops(4_000, 60_000));
  expect(session.counters.leaseExpiresAtMs).toBe(6_000);
});

it('is brought forward by a stop with less grace', () => {
  expect(stopping().and(stops(2_000, 0)).readAt(2_000).attributes.lease).toBeNull();
});

it('does not lengthen a lease that would run out sooner', () => {
  expect(given(acquires(0), stops(1_000, 60_000)).session.counters.leaseExpiresAtMs).toBe(5_000);
});

it('gives its reason to a release, but not to a takeover', () => {
  stopping().when(releases(2_000)).records(leaseEnded('stopped'));
  stopping().when(appends(2_000)).records(leaseEnded('user_turn'), 'history_began');
});

it('changes nothing when its run is over, or is another', () => {
  given(acquires(0)).when(stops(5_000, 0)).changesNothing();
  given(acquires(0), releases(1), acquires(2))
    .when(stops(3, 0, 1))
    .changesNothing();
});
