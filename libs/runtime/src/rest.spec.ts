import { performance } from 'node:perf_hooks';
import { restAfter } from './rest';

afterEach(() => jest.restoreAllMocks());

it.each([
  ['once while the process has time to spare', [0.89], 1],
  ['again until it has', [0.9, 1, 0.5], 3],
  ['four times at most', [1, 1, 1, 1, 1], 4],
])('rests %s', async (_, utilizations, rests) => {
  let asked = 0;
  jest
    .spyOn(performance, 'eventLoopUtilization')
    .mockImplementation((since) => ({ idle: 0, active: 0, utilization: since ? utilizations[asked++] : 0 }));
  await restAfter(1, new AbortController().signal);
  expect(asked).toBe(rests);
});
