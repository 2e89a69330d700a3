import fc from 'fast-check';
import { Refused } from '#domain';
import { jsonText } from '../../../test/support/json-texts';
import { parseKeepingRaw } from './parse';

const PATH = ['events', '*', 'data'];
const NOT_JSON = Symbol('not JSON');

function orNotJson(parse: () => unknown, expected: new (...args: never[]) => Error) {
  try {
    return parse();
  } catch (error) {
    if (error instanceof expected) return NOT_JSON;
    throw error;
  }
}

/** The text of what was parsed, with the raw values parsed too. */
function print(value: unknown) {
  if (value === NOT_JSON) return value;
  return JSON.stringify(value, function (name, item) {
    return Buffer.isBuffer(this[name]) ? JSON.parse(this[name].toString()) : item;
  });
}

const refusalOf = (text: string | Buffer) => {
  try {
    parseKeepingRaw(Buffer.from(text), PATH);
  } catch (error) {
    return error.refusal;
  }
};

const request = jsonText.map((data) => `{"events":[{"type":"a","data":${data}},{"id":${data}}],"x":${data}}`);
const edit = fc.record({
  at: fc.nat(),
  cut: fc.nat(2),
  put: fc.constantFrom('', ...'{}[],:"\\/-+.019eEuntfa \t\n\f\v\u0000\u001f\u007f\u00a0\ufeff'),
});

describe('parseKeepingRaw', () => {
  it('agrees with JSON.parse on texts that are slightly damaged', () => {
    const verdicts = { valid: 0, invalid: 0 };
    const property = fc.property(fc.oneof(jsonText, request), fc.array(edit, { maxLength: 3 }), (text, edits) => {
      const characters = [...text];
      for (const { at, cut, put } of edits) characters.splice(at % (characters.length + 1), cut, put);
      const damaged = characters.join('');

      const expected = print(orNotJson(() => JSON.parse(damaged), SyntaxError));
      verdicts[expected === NOT_JSON ? 'invalid' : 'valid'] += 1;
      // With the empty path all of the text is raw, and the scanner alone decides.
      const parsed = [PATH, []].map((path) => orNotJson(() => parseKeepingRaw(Buffer.from(damaged), path), Refused));
      return parsed.every((value) => print(value) === expected);
    });
    fc.assert(property, { seed: 1, numRuns: 10_000 });
    expect(Math.min(verdicts.valid, verdicts.invalid)).toBeGreaterThan(2000);
  });

  it('agrees with JSON.parse on every short text of the characters of numbers', () => {
    const longer = (texts: string[]) => texts.flatMap((text) => [...'-+.01e'].map((next) => text + next));
    for (let texts = longer(['']); texts[0].length <= 5; texts = longer(texts)) {
      const valid = texts.filter((text) => orNotJson(() => JSON.parse(text), SyntaxError) !== NOT_JSON);
      expect(texts.filter((text) => !refusalOf(text))).toEqual(valid);
    }
  });

  it('keeps the bytes of a raw value, without the white space around it', () => {
    const property = fc.property(jsonText, (data) => {
      const parsed = parseKeepingRaw(Buffer.from(`{"events":[{"d\\u0061ta":\n ${data}\t}]}`), PATH);
      expect(parsed).toEqual({ events: [{ data: Buffer.from(data) }] });
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('takes __proto__ for a member like any other', () => {
    const parsed = parseKeepingRaw(Buffer.from('{"__proto__":1,"__proto__":{"events":[]}}'), PATH);
    expect(Object.entries(parsed)).toEqual([['__proto__', { events: [] }]]);
    expect('events' in (parsed as object)).toBe(false);
  });

  it.each(['c0af', 'eda0bd', 'f4908080', 'e282'])('refuses the malformed UTF-8 %s', (hex) => {
    expect(refusalOf(Buffer.from(`22${hex}22`, 'hex')).detail).toContain('UTF-8');
  });

  it('says where the text goes wrong', () => {
    expect(refusalOf('{"events":[1,]}').detail).toContain('at byte 13');
    expect(refusalOf('{"events":[1').detail).toContain('ends too early');
  });

  it('counts the nesting of objects and arrays from where data begins', () => {
    const nested = (inner: string) => `{"events":[{"data":${'[{"a":'.repeat(64)}${inner}${'}]'.repeat(64)}}]}`;
    expect(refusalOf(nested('0'))).toBeUndefined();
    expect(refusalOf(nested('{}'))).toMatchObject({ code: 'TOO_LARGE', limit: 128 });
  });
});
