import fc from 'fast-check';
import { applyChange, changesBetween } from './state-changes';

const copy = (value) => JSON.parse(JSON.stringify(value));
const long = 'x'.repeat(1_024);

/** Few keys and few values, so that two states have much in common. */
const { state } = fc.letrec((tie) => ({
  state: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, 0, 1, '', 'a', long, `${long}y`),
    fc.array(tie('state'), { maxLength: 4 }),
    fc.dictionary(fc.constantFrom('a', '0', '__proto__', 'constructor'), tie('state')),
  ),
}));

it('leads from any state to any other, through JSON', () => {
  fc.assert(
    fc.property(state, state, (before, after) => {
      const changes = copy(changesBetween(copy(before), copy(after)));
      const changed = changes.reduce((value, change) => applyChange(value, change), copy(before));
      expect(changesBetween(changed, copy(after))).toEqual([]);
      expect(JSON.stringify(changed).length).toBe(JSON.stringify(after).length);
      expect(copy(changed)).toEqual(copy(after));
    }),
    { numRuns: 2_000 },
  );
});

it.each([
  ['nothing', { a: [1] }, { a: [1] }, []],
  ['an item at the end', [1, 2], [1, 2, 3], [{ path: [], at: 2, remove: 0, insert: [3] }]],
  ['an item at the front', [1, 2], [0, 1, 2], [{ path: [], at: 0, remove: 0, insert: [0] }]],
  ['the end of a long text', [long], [`${long}y`], [{ path: [0], append: 'y' }]],
  ['all of a shorter text', [long.slice(1)], [long], [{ path: [0], set: long }]],
])('holds only %s', (_, before, after, changes) => {
  expect(changesBetween(before, after)).toEqual(changes);
});
