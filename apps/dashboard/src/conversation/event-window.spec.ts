import {
  EMPTY_WINDOW,
  hasEarlier,
  hasLater,
  MAX_WINDOW_CHARS,
  MAX_WINDOW_EVENTS as MAX,
  withEarlier,
  withLater,
  withVerdict,
} from './event-window';

const events = (from, to, raw = '0') => Array.from({ length: to - from + 1 }, (_, step) => ({ seq: from + step, raw }));
const windowOf = (from, to) => withLater(EMPTY_WINDOW, events(from, to), 'oldest');
const ends = ({ events }) => [events[0].seq, events.at(-1).seq, events.length];

it('takes each event once, when pages and the stream overlap', () => {
  expect(ends(withLater(windowOf(1, 5), events(4, 8), 'oldest'))).toEqual([1, 8, 8]);
  expect(ends(withEarlier(windowOf(5, 8), events(1, 6)))).toEqual([1, 8, 8]);
});

it('notes a live event that does not continue it, and leaves no hole', () => {
  const window = withLater(windowOf(1, 5), events(7, 7), 'oldest');
  expect(ends(window)).toEqual([1, 5, 5]);
  expect(hasLater(window)).toBe(true);
});

it('when full, keeps the end that the reader is at', () => {
  expect(ends(withLater(windowOf(1, MAX), events(MAX + 1, MAX + 1), 'oldest'))).toEqual([1, MAX, MAX]);
  expect(ends(withLater(windowOf(1, MAX), events(MAX + 1, MAX + 1), 'newest'))).toEqual([2, MAX + 1, MAX]);
  expect(ends(withEarlier(windowOf(2, MAX + 1), events(1, 1)))).toEqual([1, MAX, MAX]);
});

it('is bounded in size as well as in count', () => {
  expect(ends(withLater(EMPTY_WINDOW, events(1, 5, 'x'.repeat(MAX_WINDOW_CHARS / 4)), 'newest'))).toEqual([2, 5, 4]);
});

it('drops what has gone since it was loaded', () => {
  const window = withVerdict(windowOf(3, 8), { missing: { from_seq: 1, to_seq: 5 }, reason: 'erased' });
  expect(ends(window)).toEqual([6, 8, 3]);
  expect(hasEarlier(window)).toBe(false);
});
