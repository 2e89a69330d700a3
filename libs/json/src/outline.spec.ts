import { outline } from './outline';

it('builds only the named members, two objects deep, and no items', () => {
  const text = '{"a":{"a":{"a":1},"b":[1,2],"c":3},"b":"first","\\u0062":"last","c":[{}]}';
  expect(outline(Buffer.from(text), new Set(['a', 'b']))).toEqual({ a: { a: {}, b: [] }, b: 'last' });
});
