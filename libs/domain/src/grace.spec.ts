import { destructionWindow, type FormerWindow, retire } from './grace';
import { HOUR_MS as HOUR } from './limits';

const window = (days: number | null, unit: 'event' | 'generation' = 'event') => ({ message_ttl_days: days, unit });
const current = (days: number | null, prune_grace_hours = 24) => ({
  ...window(days),
  prune_grace_hours,
  ledger_ttl_days: 1,
});

it.each([30, null])('destroys by the former window of %s days until the grace is over', (days) => {
  const former = retire([], window(days), 1_000);
  expect(destructionWindow(current(3), former, 1_000 + 24 * HOUR - 1)).toMatchObject(window(days));
  expect(destructionWindow(current(3), former, 1_000 + 24 * HOUR)).toMatchObject(window(3));
});

it('gives each of two cuts its own grace', () => {
  const former = retire(retire([], window(30), 0), window(10), HOUR);
  const days = [24 * HOUR - 1, 24 * HOUR, 25 * HOUR].map(
    (ms) => destructionWindow(current(1), former, ms).message_ttl_days,
  );
  expect(days).toEqual([30, 10, 1]);
});

it('applies a longer window at once', () => {
  expect(destructionWindow(current(30), retire([], window(3), 0), 1)).toMatchObject(window(30));
});

it('treats a change from generations to events as a cut', () => {
  expect(destructionWindow(current(3), retire([], window(3, 'generation'), 0), 1).unit).toBe('generation');
});

it('gives no grace at 0 hours, even if another clock is ahead', () => {
  expect(destructionWindow(current(3, 0), retire([], window(30), 1_000), 999)).toMatchObject(window(3));
});

it('keeps protecting the widest window through any number of changes, in bounded space', () => {
  let former: FormerWindow[] = retire([], window(null), 0);
  for (let change = 1; change <= 500; change++) former = retire(former, window(change), change);
  expect(former).toHaveLength(32);
  expect(destructionWindow(current(1), former, HOUR).message_ttl_days).toBeNull();
});
