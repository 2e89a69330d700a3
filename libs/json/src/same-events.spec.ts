import { sameEvents } from './same-events';

const event = (data: string, fields = {}) => ({ type: 'note', data: Buffer.from(data), ...fields });

describe('a retry', () => {
  it.each([
    ['{"a":1,"b":{"c":[1,2],"d":null}}', '{ "b": {"d":null, "c": [ 1,\n2 ]}, "a": 1 }'],
    ['"é/"', '"\\u00e9\\/"'],
    ['{"a":1}', '{"\\u0061":1}'],
  ])('of %s may be spelt %j', (first, retry) => {
    expect(sameEvents([event(first)], [event(retry)])).toBe(true);
  });

  it.each([
    ['2512292042121000001', '2512292042121000002'],
    ['0.1', '0.10000000000000001'],
    ['1e400', '1e401'],
    ['1', '"1"'],
    ['[1,2]', '[2,1]'],
    ['[]', '{}'],
    ['"a b"', '"ab"'],
    ['["a,b"]', '["a","b"]'],
    ['"\\ud83d"', '"\\ud83e"'],
    ['{"a":null}', '{}'],
    ['{"a":1,"a":2}', '{"a":2,"a":1}'],
  ])('of %s may not hold %s', (first, retry) => {
    expect(sameEvents([event(first)], [event(retry)])).toBe(false);
  });

  it.each([{ type: 'other' }, { role: 'user' }, { id: 'm1' }, { system: true }])('may not differ in %j', (fields) => {
    expect(sameEvents([event('1')], [event('1', fields)])).toBe(false);
  });

  it('may spell out system: false', () => {
    expect(sameEvents([event('1')], [event('1', { system: false })])).toBe(true);
  });

  it('needs all the events, in their order', () => {
    const [a, b] = [event('1'), event('2')];
    expect([[a], [b, a], [a, b, b]].map((retry) => sameEvents([a, b], retry))).toEqual([false, false, false]);
  });
});
