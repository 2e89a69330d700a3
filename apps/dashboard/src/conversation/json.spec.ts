import fc from 'fast-check';
import { indentJson } from './json';

it('lays out any JSON as JSON.stringify would', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.constantFrom(0, 1, '\t'), (value, space) => {
      expect(indentJson(JSON.stringify(value, null, space))).toBe(JSON.stringify(value, null, 2));
    }),
    { seed: 6 },
  );
});

it('keeps what parsing would change', () => {
  expect(indentJson('{"a":2512292042121000001,"a":1.10}')).toBe('{\n  "a": 2512292042121000001,\n  "a": 1.10\n}');
});
