import { LRUCache } from 'lru-cache';
import { SECOND_MS } from '#domain';

const MOST_PRINCIPALS = 100_000;

/** A token bucket for each principal, which by default holds one second's worth of requests. */
export class RateLimiter {
  private readonly buckets = new LRUCache<string, { tokens: number; atMs: number }>({ max: MOST_PRINCIPALS });

  constructor(
    readonly perSecond: number,
    private readonly burst = perSecond,
  ) {}

  allows(principalHash: string, nowMs: number): boolean {
    let bucket = this.buckets.get(principalHash);
    if (!bucket) this.buckets.set(principalHash, (bucket = { tokens: this.burst, atMs: nowMs }));

    bucket.tokens = Math.min(this.burst, bucket.tokens + ((nowMs - bucket.atMs) * this.perSecond) / SECOND_MS);
    bucket.atMs = nowMs;
    if (bucket.tokens < 1) return false;
    bucket.tokens -= 1;
    return true;
  }
}
