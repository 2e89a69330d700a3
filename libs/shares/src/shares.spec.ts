import fc from 'fast-check';
import { type Holding, Shares } from './shares';

const sharesOf = (capacity: number) =>
  new Shares({ capacity, patienceMs: 1000, refusal: (overShare) => new Error(overShare ? 'over share' : 'all taken') });

function takeAll(shares: Shares, tenant: string): Holding[] {
  const holdings = [];
  try {
    for (;;) holdings.push(shares.takeNow(tenant));
  } catch {
    return holdings;
  }
}

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

it('gives each tenant up to half of what the others have left', () => {
  const shares = sharesOf(16);
  expect(['a', 'b', 'c', 'd', 'e', 'f'].map((tenant) => takeAll(shares, tenant).length)).toEqual([8, 4, 2, 1, 1, 0]);
  expect(() => shares.takeNow('a')).toThrow('over share');
  expect(() => shares.takeNow('f')).toThrow('all taken');
});

it('lets in one that is larger than the whole, once it is alone', async () => {
  const shares = sharesOf(4);
  const small = shares.takeNow('a');
  const large = shares.take('b', 7);
  expect(large).toBeInstanceOf(Promise);
  small.release();
  await large;
  expect(() => shares.takeNow('a')).toThrow('all taken');
});

it('serves waiting tenants in turn, and each in order', async () => {
  const shares = sharesOf(1);
  const first = shares.takeNow('a');
  const served = [];
  const waiting = ['a1', 'a2', 'a3', 'b1', 'c1', 'b2'].map((name) =>
    shares.run(name[0], async () => served.push(name)),
  );
  first.release();
  await Promise.all(waiting);
  expect(served).toEqual(['a1', 'b1', 'c1', 'a2', 'b2', 'a3']);
});

it('refuses one that has waited too long, and serves the smaller one behind it', async () => {
  const shares = sharesOf(10);
  shares.takeNow('a', 3);
  const large = Promise.resolve(shares.take('a', 5)).catch(String);
  jest.advanceTimersByTime(999);
  const small = shares.take('a', 1);
  jest.advanceTimersByTime(1);
  expect(await large).toBe('Error: over share');
  expect(await small).toBeDefined();
});

it('counts what is in use already, past a share too', () => {
  const shares = sharesOf(10);
  const holding = shares.track('a');
  holding.resize(5);
  expect(shares.isOverShare('a')).toBe(false);
  holding.resize(6);
  expect([shares.isOverShare('a'), shares.isOverShare('b')]).toEqual([true, false]);
});

it('has all of it free again after any use', async () => {
  const step = fc.record({
    tenant: fc.constantFrom('a', 'b', 'c'),
    amount: fc.nat(9),
    resized: fc.nat(9),
    ms: fc.nat(600),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 30 }), async (steps) => {
    const shares = sharesOf(16);
    for (const { tenant, amount, resized, ms } of steps) {
      Promise.resolve(shares.take(tenant, amount)).then(
        (holding) => {
          holding.resize(resized);
          setTimeout(() => [holding.release(), holding.release(), holding.resize(5)], 3 * ms);
        },
        () => undefined,
      );
      await jest.advanceTimersByTimeAsync(ms / 4);
    }
    await jest.runAllTimersAsync();
    expect(takeAll(shares, 'a')).toHaveLength(8);
  });
  await fc.assert(property, { seed: 14, numRuns: 40 });
});
