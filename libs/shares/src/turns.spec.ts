import { Turns } from './turns';

let turns: Turns;
let roundMs: number;

beforeEach(() => {
  jest.useFakeTimers();
  roundMs = 10;
  turns = new Turns(
    () => new Error('No turn.'),
    (onTimed) => onTimed(roundMs),
  );
});
afterEach(() => jest.useRealTimers());

/** Keeps as many requests in progress as it may, and gives the last such number. */
async function flood(forMs: number, tenant = 'noisy'): Promise<number> {
  let started = [];
  for (let ms = 0; ms < forMs; ms += 25) {
    const asked = Array.from({ length: 100 }, () => turns.take(tenant, 1));
    started = asked.filter((turn) => !(turn instanceof Promise));
    for (const turn of asked) (await turn).release();
    await jest.advanceTimersByTimeAsync(25);
  }
  return started.length;
}
const visit = async () => (await turns.take('quiet', 1)).release();

it('never holds back the only tenant', async () => {
  expect(await flood(500)).toBe(100);
});

it('holds a flood back while rounds are long and another tenant is served, which does not wait', async () => {
  await visit();
  expect(await flood(500)).toBe(3);
  for (let waiting = 0; waiting < 100; waiting++) void turns.take('noisy', 1);
  expect(turns.take('quiet', 1)).not.toBeInstanceOf(Promise);
});

it('lets go again when rounds are short', async () => {
  await visit();
  await flood(500);
  roundMs = 1;
  expect(await flood(2000)).toBe(100);
});

it('lets go when the other tenant has been away for 10 s', async () => {
  await visit();
  expect([await flood(9900), await flood(200)]).toEqual([3, 100]);
});

it('ends the turn of a request that waits for something else', async () => {
  await visit();
  await flood(500);
  const [, , , fourth] = [1, 2, 3, 4].map(() => turns.take('noisy', 1));
  expect(fourth).toBeInstanceOf(Promise);
  jest.advanceTimersByTime(50);
  expect(await fourth).toBeDefined();
});
