import { Injectable } from '@nestjs/common';
import type { CopiedBucket } from '#broker';
import { Consumers } from './consumers';
import { Policies } from './policies';
import { Revocations } from './revocations';

/** The buckets that have a second copy in Postgres. */
@Injectable()
export class CopiedBuckets {
  readonly all: readonly CopiedBucket[];

  constructor(policies: Policies, revocations: Revocations, consumers: Consumers) {
    this.all = [policies.bucket, revocations.bucket, consumers.bucket];
  }

  async reconcile(): Promise<void> {
    await Promise.all(this.all.map((bucket) => bucket.reconcile()));
  }
}
