import { Injectable } from '@nestjs/common';
import { type AnswerOf, timeOf } from '#contracts';
import type { TenantKey } from '#domain';
import { ByteQuota, Policies } from '#governance';
import { Log } from '#log';
import { ProjectionLag, Statistics } from '#projections';

@Injectable()
export class TenantStats {
  constructor(
    private readonly statistics: Statistics,
    private readonly lag: ProjectionLag,
    private readonly log: Log,
    private readonly policies: Policies,
    private readonly byteQuota: ByteQuota,
  ) {}

  async of(tenant: TenantKey, hours: number): Promise<AnswerOf<'admin.stats'>> {
    const { retention } = await this.policies.of(tenant);
    const stale = !(await this.lag.caughtUp(tenant));
    const lags = await this.lag.lags();
    const {
      sessions,
      activity,
      topPrincipals,
      shards: stored,
      lastSweep,
    } = await this.statistics.of(tenant, retention, hours, Date.now());
    // The log's own positions would tell how much other tenants write, so these count the tenant's commits.
    const shards = await Promise.all(
      lags.map(async ({ shard, position: checkpoint, rebuilding, mending }) => {
        const position = stored.find((each) => each.shard === shard)?.commits ?? 0;
        const lag = stale ? await this.log.countAfter(tenant, shard, checkpoint) : 0;
        return { shard, position, log_position: position + lag, lag, rebuilding, mending };
      }),
    );
    return {
      sessions,
      usage: {
        bytes: (await this.statistics.usageOf(tenant)).bytes,
        max_bytes: await this.byteQuota.limitOf(tenant),
      },
      activity: {
        bucket_seconds: activity.bucketSeconds,
        points: activity.points.map(({ at, events, bytes }) => ({ at: timeOf(at), events, bytes })),
      },
      top_principals: topPrincipals,
      projection: { lag: shards.reduce((sum, { lag }) => sum + lag, 0), shards },
      last_sweep: lastSweep && {
        started_at: timeOf(lastSweep.started_at),
        finished_at: timeOf(lastSweep.finished_at),
        sessions_pruned: lastSweep.sessions_pruned,
        events_pruned: lastSweep.events_pruned,
        sessions_forgotten: lastSweep.sessions_forgotten,
      },
      stale,
    };
  }
}
