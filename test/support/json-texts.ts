import fc from 'fast-check';

const joined = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((texts) => texts.join(''));
const of = fc.constantFrom;

const space = of('', '', '', ' ', '\t', '\n', '\r\n', '\r', '\n\n  ');
const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,6})?([eE][+-]?\d{1,3})?$/);
const character = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 3 }).map((text) => JSON.stringify(text).slice(1, -1)),
  fc.stringMatching(/^\\u[\da-fA-F]{4}$/),
  of('\\u0000', '\\ud83d', '\\/', '\\\\', '\\"', '\\n', '\u2028', '\u007f', '}', ']', ',', 'data: ', '😀'),
);
const string = fc.array(character, { maxLength: 6 }).map((parts) => `"${parts.join('')}"`);
const name = fc.oneof(string, of('"data"', '"events"', '"__proto__"', '"2"', '"1"'));
const inside = (item: fc.Arbitrary<string>) =>
  fc.oneof(space, fc.array(joined(space, item, space), { minLength: 1, maxLength: 4 }).map(String));

/** JSON texts in spellings that parsing and printing would change. None starts or ends with white space. */
export const jsonText = fc.letrec<{ value: string }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(number, string, of('true', 'false', 'null')),
    inside(tie('value')).map((items) => `[${items}]`),
    inside(joined(name, space, of(':'), space, tie('value'))).map((members) => `{${members}}`),
  ),
})).value;
