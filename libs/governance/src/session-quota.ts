import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { ownerSubjects, Shards } from '#broker';
import { Refused, type SessionKey } from '#domain';
import { ProjectedUsage } from './projected-usage';

// A count is reused only while the quota stays out of reach even at this rate of creation, and with this margin.
const MOST_CREATIONS_PER_MS = 20;
const MARGIN = 1000;
const MOST_PRINCIPALS = 10_000;

/** Counts a principal's sessions from the log's subjects: the projection may lag, or be down. */
@Injectable()
export class SessionQuota {
  private readonly counts = new LRUCache<string, { count: Promise<number>; atMs: number }>({ max: MOST_PRINCIPALS });

  constructor(
    private readonly shards: Shards,
    private readonly projected: ProjectedUsage,
  ) {}

  /** `counted` says that the new session's subject exists already, holding a tombstone. */
  async admit(owner: SessionKey, limit: number, counted: boolean): Promise<void> {
    const known = this.counts.get(owner.ownerHash);
    if (known) {
      const count = await known.count.catch(() => Infinity);
      if (count + MARGIN + (performance.now() - known.atMs) * MOST_CREATIONS_PER_MS < limit) return;
    }
    // A count that began while this creation was waiting is as good as its own.
    let fresh = this.counts.get(owner.ownerHash);
    if (!fresh || fresh === known) {
      fresh = { count: this.countSubjects(owner), atMs: performance.now() };
      this.counts.set(owner.ownerHash, fresh);
    }
    if ((await fresh.count) - Number(counted) < limit) return;
    // A forgotten session keeps its subject until its bytes are overwritten, and must not keep its place that long.
    if (((await this.projected.sessionsOf(owner).catch(() => null)) ?? Infinity) < limit) return;
    throw new Refused({ code: 'QUOTA_EXCEEDED', detail: `A principal may have ${limit} sessions.` });
  }

  private async countSubjects(owner: SessionKey): Promise<number> {
    const counts = await Promise.all(
      this.shards.streams.map((stream, shard) => stream.countSubjects(ownerSubjects(shard, owner))),
    );
    return counts.reduce((sum, count) => sum + count, 0);
  }
}
