import { Bucket } from './bucket';
import type { Bus } from './bus';
import { buckets } from './subjects';

const keyOf = (shard: number) => `removed.${shard}`;

/**
 * For each shard, a position that the projection had passed before a tombstone up to there was destroyed. A Postgres
 * whose checkpoint is behind it is an older copy, and may have sessions of whose end the log can no longer tell it.
 */
export class RemovalMarks {
  private readonly bucket: Bucket<{ position: number }>;

  constructor(bus: Bus) {
    this.bucket = new Bucket(bus, buckets.meta, ({ position }) => Number.isSafeInteger(position));
  }

  /** It may be up to `BUCKET_TRUST_MS` old. */
  async recent(shard: number): Promise<number> {
    return (await this.bucket.get(keyOf(shard)))?.position ?? 0;
  }

  /** Null if there is none, as in a log that 0.1.0 wrote. */
  async current(shard: number): Promise<number | null> {
    return (await this.bucket.read(keyOf(shard)))?.position ?? null;
  }

  async raise(shard: number, position: number): Promise<void> {
    await this.bucket.update(keyOf(shard), (mark) => ({ position: Math.max(position, mark?.position ?? 0) }));
  }

  /** For a log that has lost what lay beyond `position`. */
  async lower(shard: number, position: number): Promise<void> {
    await this.bucket.update(keyOf(shard), (mark) => ({ position: Math.min(position, mark?.position ?? 0) }));
  }
}
