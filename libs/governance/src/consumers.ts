import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Bucket, buckets, Bus } from '#broker';
import { type Consumer, noShare, orThrow, type Refusal, type TenantKey } from '#domain';
import { Shares } from '#shares';

const stuck = z.object({
  changeId: z.string().nullable(),
  error: z.string(),
  attempts: z.number(),
  sinceMs: z.number(),
});
const consumer = z.object({
  ...{ name: z.string(), cursor: z.string().nullable(), worker: z.string(), claim: z.string() },
  ...{ ttlMs: z.number(), expiresAtMs: z.number(), seenAtMs: z.number(), stuck: stuck.nullable() },
});

const keyOf = (tenant: TenantKey) => `tenant.${tenant.tenantHash}`;

/** The consumers of the feed. A tenant's share one entry, since no key of a bucket is ever deleted. */
@Injectable()
export class Consumers {
  readonly bucket: Bucket<{ readonly consumers: readonly Consumer[] }>;
  /** One change at a time for each tenant, or they would only conflict. */
  private readonly turns = new Shares({ capacity: Infinity, refusal: () => noShare('time') });

  constructor(bus: Bus) {
    this.bucket = new Bucket(bus, buckets.consumers, z.object({ consumers: z.array(consumer).readonly() }));
    this.turns.limitEach(1);
  }

  async of(tenant: TenantKey): Promise<readonly Consumer[]> {
    return (await this.bucket.read(keyOf(tenant)))?.consumers ?? [];
  }

  /** Returns the consumers as `rule` has left them, or throws its refusal. */
  async change(
    tenant: TenantKey,
    rule: (consumers: readonly Consumer[]) => readonly Consumer[] | Refusal,
  ): Promise<readonly Consumer[]> {
    const record = await this.turns.run(tenant.tenantHash, () =>
      this.bucket.update(keyOf(tenant), (current) => {
        const consumers = orThrow(rule(current?.consumers ?? []));
        return consumers === current?.consumers ? current : { consumers };
      }),
    );
    return record.consumers;
  }
}
