import fc from 'fast-check';
import { childTexts, memberText } from './json-text';

const space = fc.constantFrom('', ' ', '\n', '\t\r\n');
const tricky = fc.string({ unit: fc.constantFrom('"', '\\', ',', ':', '{', ']', 'a', '\u2028') });
const jsonText = fc
  .tuple(fc.oneof(fc.jsonValue(), tricky, fc.dictionary(tricky, tricky)), space)
  .map(([value, indent]) => JSON.stringify(value, null, indent));

it('finds the text of each element', () => {
  fc.assert(
    fc.property(fc.array(jsonText), space, (texts, gap) => {
      expect(childTexts(`${gap}[${gap}${texts.join(`${gap},${gap}`)}${gap}]`)).toEqual(texts);
    }),
    { seed: 5, numRuns: 500 },
  );
});

it('finds the member that JSON.parse would give', () => {
  fc.assert(
    fc.property(jsonText, jsonText, space, (decoy, text, gap) => {
      const object = `{"data":${decoy},"d\\u0061ta"${gap}:${gap}${text}${gap},"x":{"data":${decoy}},"y":"data"}`;
      expect(memberText(object, 'data')).toBe(text);
      expect(JSON.parse(text)).toEqual(JSON.parse(object).data);
      expect(memberText(object, 'absent')).toBeUndefined();
    }),
    { seed: 5, numRuns: 500 },
  );
});
