import 'reflect-metadata';
import fc from 'fast-check';
import { validate } from '../fields/field';
import { AppendRequest, validateAppend } from './append';

function outcomeOf(check: () => object) {
  try {
    return { ...check() };
  } catch (error) {
    return error.refusal.detail;
  }
}

it("the quick validation of an append decides as the DTO's does", () => {
  const events = [{ type: 'note', data: Buffer.from('1') }];
  const value = fc.constantFrom(undefined, null, 0, -1, 1.5, '', '.', 'log', 'a b', true, [], {}, { labels: 1 });
  const name = fc.constantFrom(
    ...['ref', 'principal', 'idempotency_key', 'expected_seq', 'expected_generation', 'lease', 'durability'],
    ...['create', 'constructor', 'misspelt'],
  );
  let accepted = 0;
  const property = fc.property(fc.dictionary(name, value, { maxKeys: 2 }), (changes) => {
    const plain = () => ({ ref: 'main', events, ...changes });
    const expected = outcomeOf(() => validate(AppendRequest, plain()));
    if (typeof expected === 'object') accepted += 1;
    expect(outcomeOf(() => validateAppend(plain()))).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(accepted).toBeGreaterThan(100);
});
