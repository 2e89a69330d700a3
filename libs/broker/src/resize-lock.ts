import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ApiError, DeliverPolicy, nanos } from 'nats';
import pLimit from 'p-limit';
import { Outage } from '#domain';
import type { Bus } from './bus';
import { jsonIn } from './message';
import { TEMPORARY_CONSUMER } from './temporary-consumer';

const CONSUMER = 'resizing';
const CONSUMER_EXISTS = 10148;
/** After this, NATS takes the lock from a process that has died. */
const LASTS_MS = 10_000;
const MOST_PAUSE_MS = 50;

/**
 * NATS has no conditional resize. Of two at once the smaller could come last, and would drop the oldest messages. The lock
 * is a consumer of the stream, because that needs no room in any stream, and only one of a name can be created.
 */
export class ResizeLock {
  private readonly inThisProcess = pLimit(1);

  constructor(
    private readonly bus: Bus,
    private readonly stream: string,
  ) {}

  hold<T>(work: () => Promise<T>): Promise<T> {
    return this.inThisProcess(async () => {
      const taken = await this.take();
      try {
        return await work();
      } finally {
        if (taken) await this.ask('DELETE', '').catch(() => undefined);
      }
    });
  }

  /** False if NATS gives out no consumer at all. An erasure must then go ahead all the same. */
  private async take(): Promise<boolean> {
    const config = {
      ...TEMPORARY_CONSUMER,
      name: CONSUMER,
      // NATS would take the same configuration for a repeated request, and grant it.
      description: randomUUID(),
      deliver_policy: DeliverPolicy.New,
      inactive_threshold: nanos(LASTS_MS),
    };
    const request = JSON.stringify({ stream_name: this.stream, config, action: 'create' });
    for (const untilMs = performance.now() + 2 * LASTS_MS; performance.now() < untilMs;) {
      // A 2.10 cluster may grant two requests that arrive together. Asked again, it refuses the one that was replaced.
      const error = (await this.ask('CREATE', request)) ?? (await this.ask('CREATE', request));
      if (error?.err_code !== CONSUMER_EXISTS) return !error;
      await sleep(Math.random() * MOST_PAUSE_MS);
    }
    throw new Outage(`The stream ${this.stream} is full, and other processes are busy resizing it.`);
  }

  private async ask(verb: string, request: string): Promise<ApiError | undefined> {
    const reply = await this.bus.request(`$JS.API.CONSUMER.${verb}.${this.stream}.${CONSUMER}`, request);
    return jsonIn<{ error?: ApiError }>(reply).error;
  }
}
