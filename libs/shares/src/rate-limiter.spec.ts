import { RateLimiter } from './rate-limiter';

afterEach(() => jest.useRealTimers());

it("allows a second's worth at once, refills evenly, and saves up no more", () => {
  jest.useFakeTimers();
  const limiter = new RateLimiter(10);
  const allowed = (principal: string, nowMs: number) => {
    jest.advanceTimersByTime(nowMs - performance.now());
    return Array.from({ length: 50 }).filter(() => limiter.allows(principal)).length;
  };

  expect(allowed('alice', 0)).toBe(10);
  expect(allowed('bob', 0)).toBe(10);
  expect(allowed('alice', 50)).toBe(0);
  expect(allowed('alice', 300)).toBe(3);
  expect(allowed('alice', 60_000)).toBe(10);
});
