import { fitsOneAppend, partsOf, wholeCalls, type RawNewEvent } from '../../libs/client/src/adapters/shared/parts';

const call = (type: string, length: number) => Array.from({ length }, (_, n) => ({ type, raw: String(n) }));
const read = (...appends: (RawNewEvent[] | undefined)[]) =>
  wholeCalls(appends.flatMap((events = []) => events).map((event, index) => ({ ...event, seq: index + 1 }))).map(
    ({ type, raw }) => ({ type, raw }),
  );

it('takes a thousand events for one append, and one more for two', () => {
  expect(fitsOneAppend(call('a', 1_000))).toBe(true);
  expect(fitsOneAppend(call('a', 1_001))).toBe(false);
  expect(partsOf(call('a', 1_001)).map(({ length }) => length)).toEqual([1_000, 3]);
});

it('shows nothing of a call that lacks its last part, or its first', () => {
  const [first, last] = partsOf(call('a', 1_001));
  expect(read(call('b', 1), first, call('c', 1))).toEqual([...call('b', 1), ...call('c', 1)]);
  expect(read(last)).toEqual([]);
});

it('puts each of two interleaved calls where it ends', () => {
  const [a, b] = [partsOf(call('a', 1_001)), partsOf(call('b', 1_001))];
  expect(read(a[0], b[0], call('c', 1), b[1], a[1])).toEqual([
    ...call('c', 1),
    ...call('b', 1_001),
    ...call('a', 1_001),
  ]);
});
