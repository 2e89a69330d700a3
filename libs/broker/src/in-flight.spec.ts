import { InFlight } from './in-flight';

it('behaves as a map, also when entries are deleted during a walk', () => {
  const map = new InFlight<number, string>();
  for (const key of [1, 2, 3]) map.set(key, `first ${key}`);
  map.set(3, 'second 3');

  const seen = [];
  for (const [key, value] of map) {
    seen.push(value);
    map.delete(key + 1);
  }
  expect(seen).toEqual(['first 1', 'second 3']);
  expect([1, 2, 3].map((key) => map.get(key))).toEqual(['first 1', undefined, 'second 3']);
});
