import { setTimeout as sleep } from 'node:timers/promises';
import { AckPolicy, type ApiError, nanos } from 'nats';
import type { Bus } from './bus';
import { jsonIn } from './message';

const NOT_FOUND = 404;
const DELETE_FOR_MS = 60_000;
const DELETE_AGAIN_MS = 1000;

/** NATS drops it if its process goes away. */
export const TEMPORARY_CONSUMER = {
  ack_policy: AckPolicy.None,
  inactive_threshold: nanos(30_000),
  mem_storage: true,
  num_replicas: 1,
};

/**
 * Asks until NATS says that it is gone, and never fails. A consumer on a node that is down does not expire, and counts
 * against `max_consumers`. The first request is often lost with that node. `consumer` is `stream.name`.
 */
export async function discardConsumer(bus: Bus, consumer: string): Promise<void> {
  const untilMs = performance.now() + DELETE_FOR_MS;
  while (performance.now() < untilMs && !bus.connection.isClosed()) {
    const answer = await bus
      .request(`$JS.API.CONSUMER.DELETE.${consumer}`, '')
      .then((reply) => jsonIn<{ error?: ApiError }>(reply))
      .catch(() => null);
    if (answer && (!answer.error || answer.error.code === NOT_FOUND)) return;
    await sleep(DELETE_AGAIN_MS, undefined, { ref: false });
  }
}
