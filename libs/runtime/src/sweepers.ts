import { setTimeout as sleep } from 'node:timers/promises';
import { type BeforeApplicationShutdown, Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { Logger } from '#broker';
import { SECOND_MS } from '#domain';
import { inTurns } from '#shares';
import { Metrics } from './metrics';
import { restAfter } from './rest';
import { ServiceSettings } from './settings';

/** Gives up on one item until the next round. */
export type Leave = (error: unknown) => void;

export type Sweep = (signal: AbortSignal, leave: Leave) => Promise<void>;

/** Runs the process's background work, and stops it at the shutdown. */
@Injectable()
export class Sweepers implements BeforeApplicationShutdown {
  readonly periodMs: number;
  private readonly stopping = new AbortController();
  private readonly running: { done: Promise<void>; runNow(): void }[] = [];

  constructor(
    settings: ServiceSettings,
    private readonly metrics: Metrics,
    private readonly logger: Logger,
  ) {
    this.periodMs = settings.sweepSeconds * SECOND_MS;
  }

  /**
   * Runs `sweep` again and again, never twice at once. A failure waits for the next round. A round that has to `leave`
   * an item goes on, and counts as failed. `runNow` starts the next round without the pause.
   */
  start(name: string, sweep: Sweep, pauseMs = () => this.periodMs): { runNow(): void } {
    this.metrics.sweepSeconds.zero({ sweep: name, outcome: 'failed' });
    let wake = new AbortController();
    const repeat = async () => {
      while (!this.stopping.signal.aborted) {
        wake = new AbortController();
        await this.round(name, sweep);
        await sleep(pauseMs(), undefined, { signal: wake.signal }).catch(() => undefined);
      }
    };
    const sweeper = { done: repeat(), runNow: () => wake.abort() };
    this.running.push(sweeper);
    return sweeper;
  }

  /** For `inTurns`: the tenants that `list` gives, at first and then once in each period between sweeps. */
  arrivals(signal: AbortSignal, list: () => Promise<Iterable<string>>): () => Promise<Iterable<string>> {
    let dueAtMs = 0;
    return async () => {
      signal.throwIfAborted();
      if (performance.now() < dueAtMs) return [];
      const tenants = await list();
      dueAtMs = performance.now() + this.periodMs;
      return tenants;
    };
  }

  /** Does `work` for each item that is due. The tenants take turns, with a batch each. */
  async eachDue<Item>(
    signal: AbortSignal,
    leave: Leave,
    tenants: () => Promise<Iterable<string>>,
    batchesOf: (tenantHash: string) => AsyncIterable<Item[]> | Iterable<Item[]>,
    work: (item: Item) => Promise<void>,
  ): Promise<void> {
    await inTurns(this.arrivals(signal, tenants), async function* (tenantHash) {
      for await (const due of batchesOf(tenantHash)) {
        await pacedBatch(due, signal, work, leave).catch((error: unknown) => signal.aborted || leave(error));
        yield;
      }
    });
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping.abort();
    for (const sweeper of this.running) sweeper.runNow();
    await Promise.all(this.running.map(({ done }) => done));
  }

  private async round(name: string, sweep: Sweep): Promise<void> {
    const { signal } = this.stopping;
    const finish = this.metrics.sweepSeconds.startTimer({ sweep: name });
    let outcome = 'ok';
    try {
      await sweep(signal, (err) => {
        outcome = 'failed';
        this.logger.warn({ sweep: name, err }, 'Something that is due was left for the next sweep');
      });
    } catch (err) {
      outcome = 'failed';
      if (!signal.aborted) this.logger.warn({ sweep: name, err }, 'A sweep failed');
    }
    finish({ outcome });
  }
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
  concurrency = CONCURRENCY,
): Promise<void> {
  const startedAtMs = performance.now();
  const errors: unknown[] = [];
  const attempt = async (item: Item) => signal.aborted || work(item).catch((error: unknown) => errors.push(error));
  await pMap(items, attempt, { concurrency });
  if (errors.length > CONCURRENCY && errors.length === items.length) throw errors[0];
  errors.forEach((error) => leave(error));
  await restAfter(performance.now() - startedAtMs, signal);
}
