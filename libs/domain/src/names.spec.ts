import { sessionHashOf } from './address';
import { isName, isRef } from './names';

it.each(['main', 'agent:main/x.y *>', 'auth0|42', '...', '😀'.repeat(255), 'x'.repeat(255)])(
  'accepts name %#',
  (name) => {
    expect([isName(name), isRef(name)]).toEqual([true, true]);
  },
);

it.each(['', 'x'.repeat(256), '😀'.repeat(256), 'a\nb', '\u0000', '\u007f', '\u0085', '\ud83d', 7, null])(
  'refuses name %#',
  (name) => {
    expect([isName(name), isRef(name)]).toEqual([false, false]);
  },
);

it.each(['.', '..'])('refuses %s as a ref only', (name) => {
  expect([isName(name), isRef(name)]).toEqual([true, false]);
});

it('gives names that only look alike different addresses, none with a wildcard', () => {
  const names = [
    ['a', 'b', 'c.d'],
    ['a', 'b.c', 'd'],
    ['a.b', 'c', 'd'],
    ['a', 'b', '\u00e9'],
    ['a', 'b', 'e\u0301'],
    ['a', 'b', '>'],
  ];
  const hashes = names.map(([tenant, principal, ref]) => sessionHashOf({ tenant, principal, ref }));
  expect(new Set(hashes).size).toBe(names.length);
  expect(hashes.join('')).toMatch(/^[\w-]+$/);
});
