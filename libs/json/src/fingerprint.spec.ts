import fc from 'fast-check';
import { jsonText } from '../../../test/support/json-texts';
import { fingerprint } from './fingerprint';

const of = (text: string) => fingerprint(Buffer.from(text));
const escaped = (text: string) =>
  `"${text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)}"`;

/** With white space, members in reverse, and every character escaped. */
function respell(value: unknown): string {
  if (typeof value === 'string') return escaped(value);
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  if (Array.isArray(value)) return `[ ${value.map(respell).join(' ,\n')} ]`;
  const members = Object.entries(value).map(([name, item]) => `${escaped(name)} :\t${respell(item)}`);
  return `{ ${members.reverse().join(' , ')} }`;
}

it('is the same for any spelling of a value', () => {
  const property = fc.property(jsonText, (text) => {
    const value: unknown = JSON.parse(text);
    expect(of(respell(value))).toBe(of(JSON.stringify(value)));
  });
  fc.assert(property, { seed: 14, numRuns: 500 });
});

it('differs for values that differ, however alike', () => {
  let values = ['0', '""', '"0"', '[]', '{}', 'null'];
  for (let depth = 0; depth < 2; depth++) {
    const pairs = values.flatMap((a) =>
      values.flatMap((b) => [`[${a},${b}]`, `{"a":${a},"b":${b}}`, `{"a":${a},"a":${b}}`]),
    );
    values = [...new Set([...values, ...values.flatMap((a) => [`[${a}]`, `{"a":${a}}`, `{"b":${a}}`]), ...pairs])];
  }
  expect(values.length).toBeGreaterThan(50_000);
  expect(new Set(values.map(of)).size).toBe(values.length);
});

it.each([0, 15, 16, 40])('keeps the order of two members of one name, with %d others between them', (count) => {
  const others = Array.from({ length: count }, (_, index) => `"n${index}":0,`);
  const text = (first: number, second: number, between: string[]) => `{"a":${first},${between.join('')}"a":${second}}`;
  expect(of(text(1, 2, others))).not.toBe(of(text(2, 1, others)));
  expect(of(text(1, 2, others))).toBe(of(`{${others.join('')}"a":1,"a":2}`));
});
