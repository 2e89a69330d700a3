import { type BeforeApplicationShutdown, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { project } from '#projections';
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
    const { log, logger, metrics } = this.platform;
    metrics.reportProjectionLag(() => this.storage.progress.lags());
    this.running = project(this.storage.database, log, logger, this.stopping.signal);
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }
}
