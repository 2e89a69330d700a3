import { TokenBucket } from 'limiter';
import { LRUCache } from 'lru-cache';

const MOST_KEYS = 100_000;

/** A token bucket for each key, which begins full and by default holds one second's worth. */
export class RateLimiter {
  private readonly buckets = new LRUCache<string, TokenBucket>({ max: MOST_KEYS });

  constructor(
    readonly perSecond: number,
    private readonly burst = perSecond,
  ) {}

  allows(key: string): boolean {
    let bucket = this.buckets.get(key);
    if (!bucket) {
      bucket = new TokenBucket({ bucketSize: this.burst, tokensPerInterval: this.perSecond, interval: 'second' });
      bucket.content = this.burst;
      this.buckets.set(key, bucket);
    }
    return bucket.tryRemoveTokens(1);
  }
}
