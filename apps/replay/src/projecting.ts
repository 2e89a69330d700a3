import { type BeforeApplicationShutdown, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { SECOND_MS } from '#domain';
import { countDivergences, Database, ProjectionLag } from '#projections';
import { ShardOwner } from '#recovery';
import { Metrics, ServiceSettings } from '#runtime';

/** Owns shards, or stands by for them, for as long as the service runs. */
@Injectable()
export class Projecting implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stopping = new AbortController();
  private running: Promise<void> | undefined;

  constructor(
    private readonly owner: ShardOwner,
    private readonly lag: ProjectionLag,
    private readonly database: Database,
    private readonly metrics: Metrics,
    private readonly settings: ServiceSettings,
  ) {}

  onApplicationBootstrap(): void {
    this.metrics.report('sessionlog_projection_lag', async () =>
      (await this.lag.lags()).map(({ shard, lag }) => ({ shard, value: lag })),
    );
    this.metrics.report('sessionlog_diverged_sessions', async () =>
      Object.entries(await countDivergences(this.database)).map(([state, value]) => ({ state, value })),
    );
    this.running = this.owner.run(this.settings.scrubSeconds * SECOND_MS, this.stopping.signal);
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }
}
