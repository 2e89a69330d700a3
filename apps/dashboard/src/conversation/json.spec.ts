import fc from 'fast-check';
import { display, indentJson, parseExactly } from './json';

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

it('parses any JSON as JSON.parse would, at any depth', () => {
  fc.assert(
    fc.property(fc.json({ maxDepth: 20 }), (text) => {
      expect(JSON.stringify(parseExactly(text))).toBe(JSON.stringify(JSON.parse(text)));
    }),
    { seed: 7 },
  );
  const deep = `${'['.repeat(20)}1.10${']'.repeat(20)}`;
  expect(display(parseExactly(`{"__proto__":${deep}}`)['__proto__']).replace(/\s/g, '')).toBe(deep);
});
