import { FairCache } from './fair-cache';

function fill(cache: FairCache<object>, tenant: string, count: number): () => number {
  const keys = Array.from({ length: count }, (_, index) => `${tenant}${index}`);
  for (const key of keys) cache.set(tenant, key, {}, 1);
  return () => keys.filter((key) => cache.get(key)).length;
}

it("keeps a small tenant's entries through another's flood", () => {
  const cache = new FairCache(100);
  const [quiet, noisy] = [fill(cache, 'quiet', 10), fill(cache, 'noisy', 5000)];
  expect([quiet(), noisy()]).toEqual([10, 90]);
});

it('takes room back from a tenant that had it all', () => {
  const cache = new FairCache(100);
  const [first, second] = [fill(cache, 'first', 100), fill(cache, 'second', 5000)];
  expect(first()).toBeGreaterThanOrEqual(49);
  expect(second()).toBeGreaterThanOrEqual(49);
});

it('drops an entry that its tenant has not used, and weighs a replaced one anew', () => {
  const cache = new FairCache(3);
  fill(cache, 'a', 3);
  cache.get('a0');
  cache.set('a', 'a2', {}, 2);
  expect(['a0', 'a1', 'a2'].filter((key) => cache.get(key))).toEqual(['a0', 'a2']);
});
