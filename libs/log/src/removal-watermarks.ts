import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Bucket, buckets, Bus } from '#broker';

const keyOf = (shard: number) => `removed.${shard}`;
const tombstoneKeyOf = (shard: number) => `forgotten.${shard}`;

/**
 * For each shard, a position that the projection had passed before a tombstone up to there was destroyed. A Postgres
 * whose checkpoint is behind it is an older copy, and may have sessions of whose end the log can no longer tell it.
 */
@Injectable()
export class RemovalWatermarks {
  private readonly bucket: Bucket<{ position: number }>;

  constructor(bus: Bus) {
    this.bucket = new Bucket(bus, buckets.meta, z.object({ position: z.int() }));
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
    await this.bucket.update(keyOf(shard), (watermark) => ({ position: Math.max(position, watermark?.position ?? 0) }));
  }

  /**
   * The last tombstone whose session may have been destroyed, or 0. Unlike the watermark, it never runs ahead of a
   * projector. It may be up to `BUCKET_TRUST_MS` old.
   */
  async lastTombstone(shard: number): Promise<number> {
    return (await this.bucket.get(tombstoneKeyOf(shard)))?.position ?? 0;
  }

  async noteTombstone(shard: number, position: number): Promise<void> {
    if ((await this.lastTombstone(shard)) >= position) return;
    await this.bucket.update(tombstoneKeyOf(shard), (noted) => ({
      position: Math.max(position, noted?.position ?? 0),
    }));
  }

  /** For a log that has lost what lay beyond `position`. */
  async lower(shard: number, position: number): Promise<void> {
    await this.bucket.update(keyOf(shard), (watermark) => ({ position: Math.min(position, watermark?.position ?? 0) }));
  }
}
