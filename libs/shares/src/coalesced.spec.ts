import { coalesced } from './coalesced';

it('gives all who ask during a run the result of one next run, also after a failure', async () => {
  let runs = 0;
  const ask = coalesced(async () => (++runs === 1 ? Promise.reject(new Error('first')) : runs));
  expect(await Promise.all([ask().catch(String), ask(), ask()])).toEqual(['Error: first', 2, 2]);
  expect(await ask()).toBe(3);
});
