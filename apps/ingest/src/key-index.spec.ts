import { hashIdempotencyKey } from '#log';
import { KeyIndex } from './key-index';

it('always knows the last 1,000 keys, and stays bounded', () => {
  const index = new KeyIndex('incarnation', 0);
  const keyOf = (position: number) => hashIdempotencyKey(`key-${position}`);
  for (let position = 1; position <= 3000; position++) {
    index.add(position, position + 7, [{ keyHash: keyOf(position), firstIndex: 0, count: 1 }]);
    const oldest = Math.max(1, position - 999);
    expect(index.placeOf(keyOf(oldest))).toEqual({ position: oldest, commit: oldest + 7 });
  }
  expect(index.placeOf(keyOf(1000))).toBeUndefined();
});
