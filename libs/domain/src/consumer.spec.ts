import { claimConsumer, commitConsumer, type Consumer } from './consumer';
import { orThrow } from './refusal';

const claim = (all: readonly Consumer[], worker: string, nowMs: number) =>
  orThrow(claimConsumer(all, { name: 'billing', worker, claim: worker, ttlMs: 1000, nowMs, start: null }));
const commit = (all: readonly Consumer[], nowMs: number, more = {}) =>
  commitConsumer(all, { name: 'billing', claim: 'first', nowMs, stuck: null, release: false, ...more });

const claimed = claim([], 'first', 0);

it('goes to another worker at the instant of expiry, with its cursor', () => {
  const committed = orThrow(commit(claimed, 500, { cursor: 'c1' }));
  expect(claim(committed, 'second', 1499)).toBe(committed);
  expect(claim(committed, 'second', 1500)).toMatchObject([{ worker: 'second', cursor: 'c1' }]);
});

it('lets a late worker go on, unless another has taken over', () => {
  expect(commit(claimed, 5000)).toMatchObject([{ expiresAtMs: 6000 }]);
  expect(commit(claim(claimed, 'second', 4000), 5000)).toMatchObject({ code: 'LEASE_EXPIRED' });
});

it('is stuck since its first failure on the same change', () => {
  const failing = (changeId: string) => ({ stuck: { changeId, error: 'No', attempts: 1 } });
  const stuck = orThrow(commit(claimed, 100, failing('a')));
  expect(commit(stuck, 200, failing('a'))).toMatchObject([{ stuck: { sinceMs: 100 } }]);
  expect(commit(stuck, 200, failing('b'))).toMatchObject([{ stuck: { sinceMs: 200 } }]);
});
