import { type BeforeApplicationShutdown, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { SECOND_MS } from '#domain';
import { countDivergences, ownShards } from '#projections';
import { Platform, Storage } from '#runtime';

@Injectable()
export class Projector implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stopping = new AbortController();
  private running: Promise<void> | undefined;

  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
  ) {}

  onApplicationBootstrap(): void {
    const { metrics, settings } = this.platform;
    const { progress, database, deployment } = this.storage;
    metrics.report('sessionlog_projection_lag', async () =>
      (await progress.lags()).map(({ shard, lag }) => ({ shard, value: lag })),
    );
    metrics.report('sessionlog_diverged_sessions', async () =>
      Object.entries(await countDivergences(database)).map(([state, value]) => ({ state, value })),
    );
    this.running = ownShards(
      deployment,
      {
        scrubMs: settings.scrubSeconds * SECOND_MS,
        onMended: (kind) => metrics.mended.inc({ kind }),
        onSuspects: (shard, count) => metrics.suspects.set({ shard }, count),
      },
      this.stopping.signal,
    );
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }
}
