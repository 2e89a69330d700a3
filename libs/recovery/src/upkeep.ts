import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { BrokerSettings, Bus, isProvisioned, Logger, notices, provision, Shards } from '#broker';
import { CopiedBuckets } from '#governance';

const EVERY_MS = 1000;

/** Creates again what NATS loses while the services run, so that it can be mended. */
@Injectable()
export class Upkeep {
  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly buckets: CopiedBuckets,
    private readonly settings: BrokerSettings,
    private readonly logger: Logger,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    for (let complaint = ''; await sleep(EVERY_MS, true, { signal }).catch(() => false);) {
      const steps = await Promise.allSettled([
        this.recreate(signal),
        ...this.buckets.all.map((bucket) => bucket.upkeep()),
      ]);
      const err: unknown = steps.find((step) => step.status === 'rejected')?.reason;
      const said = err instanceof Error ? err.message : '';
      if (said && said !== complaint && this.bus.connected && !signal.aborted) {
        this.logger.warn({ err }, 'The streams and buckets could not be checked');
      }
      complaint = said;
    }
  }

  private async recreate(signal: AbortSignal): Promise<void> {
    const count = this.shards.streams.length;
    if (!this.bus.connected || (await isProvisioned(this.bus, count)) || signal.aborted) return;
    // Before the streams are there again, so that no writer takes an empty one for the one that it knew.
    this.bus.notify(notices.recheckLog);
    await provision(this.bus, this.settings, count);
    this.logger.warn({}, 'NATS had lost streams or buckets. Created them again');
  }
}
