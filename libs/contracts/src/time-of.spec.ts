import fc from 'fast-check';
import { timeOf } from './time-of';

const NEW_YEAR_MS = Date.UTC(2027, 0, 1);

it.each([
  0,
  -1,
  -0.5,
  1.5,
  -1e13 - 0.5,
  2 ** 48 - 1,
  NEW_YEAR_MS - 1,
  NEW_YEAR_MS,
  NEW_YEAR_MS + 999,
  NEW_YEAR_MS + 1000,
])('writes %d as a Date does', (ms) => expect(timeOf(ms)).toBe(new Date(ms).toISOString()));

it('writes a time the same whichever came before it', () => {
  const nearby = fc.integer({ min: -2e8, max: 2e8 }).map((ms) => NEW_YEAR_MS + ms);
  const property = fc.property(fc.array(nearby), (times) => {
    expect(times.map((ms) => timeOf(ms))).toEqual(times.map((ms) => new Date(ms).toISOString()));
  });
  fc.assert(property, { seed: 1 });
});

it('writes more days than it keeps', () => {
  const times = Array.from({ length: 2500 }, (_, day) => NEW_YEAR_MS + day * 86_400_001);
  expect(times.map((ms) => timeOf(ms))).toEqual(times.map((ms) => new Date(ms).toISOString()));
});
