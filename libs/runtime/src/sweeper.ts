import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND_MS } from '#domain';
import type { Platform } from './platform';

/** Gives up on one item until the next round. */
export type Leave = (error: unknown) => void;

/**
 * Runs one kind of background work again and again, never twice at once. A failure waits for the next round. A round
 * that has to `leave` an item goes on, and counts as failed.
 */
export class Sweeper {
  private readonly stopping = new AbortController();
  private wake = new AbortController();
  private readonly running: Promise<void>;

  constructor(
    private readonly name: string,
    private readonly platform: Platform,
    private readonly sweep: (signal: AbortSignal, leave: Leave) => Promise<void>,
    private readonly pauseMs = () => platform.settings.sweepSeconds * SECOND_MS,
  ) {
    this.running = this.run();
  }

  /** Starts the next round without the pause. */
  nudge(): void {
    this.wake.abort();
  }

  stop(): Promise<void> {
    this.stopping.abort();
    this.nudge();
    return this.running;
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      this.wake = new AbortController();
      const finish = this.platform.metrics.sweepSeconds.startTimer({ sweep: this.name });
      try {
        let outcome = 'ok';
        await this.sweep(signal, (err) => {
          outcome = 'failed';
          this.platform.logger.warn({ sweep: this.name, err }, 'Something that is due was left for the next sweep');
        });
        finish({ outcome });
      } catch (error) {
        finish({ outcome: 'failed' });
        if (!signal.aborted) this.platform.logger.warn({ sweep: this.name, err: error }, 'A sweep failed');
      }
      await sleep(this.pauseMs(), undefined, { signal: this.wake.signal }).catch(() => undefined);
    }
  }
}

/** For `inTurns`: the tenants that `list` gives, at first and then once in each period between sweeps. */
export function sweepArrivals({ settings }: Platform, signal: AbortSignal, list: () => Promise<Iterable<string>>) {
  let dueAtMs = 0;
  return async (): Promise<Iterable<string>> => {
    signal.throwIfAborted();
    if (performance.now() < dueAtMs) return [];
    const tenants = await list();
    dueAtMs = performance.now() + settings.sweepSeconds * SECOND_MS;
    return tenants;
  };
}

const CONCURRENCY = 8;

/**
 * Does one batch of a sweep, then rests for as long as that took, so that callers keep half of the machine. One item's
 * failure stops no other, and is left for later. If all of them fail, so does the sweep.
 */
export async function pacedBatch<Item>(
  items: readonly Item[],
  signal: AbortSignal,
  work: (item: Item) => Promise<void>,
  leave: Leave,
): Promise<void> {
  const startedAtMs = performance.now();
  const queue = items.values();
  const errors: unknown[] = [];
  await Promise.all(
    Array.from({ length: CONCURRENCY }, async () => {
      for (const item of queue) if (!signal.aborted) await work(item).catch((error: unknown) => errors.push(error));
    }),
  );
  if (errors.length > CONCURRENCY && errors.length === items.length) throw errors[0];
  errors.forEach((error) => leave(error));
  await sleep(performance.now() - startedAtMs, undefined, { signal });
}
