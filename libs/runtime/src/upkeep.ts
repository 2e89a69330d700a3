import { setTimeout as sleep } from 'node:timers/promises';
import { isProvisioned, type LogSettings, notices, provision } from '#log';
import type { Deployment } from '#projections';

const EVERY_MS = 1000;

/** Creates again what NATS loses while the services run, so that it can be mended. Returns the function that stops it. */
export function keepUp({ log, buckets, logger }: Deployment, settings: LogSettings): () => void {
  const stopping = new AbortController();

  async function recreate(): Promise<void> {
    const shards = log.streams.length;
    if (!log.bus.connected || (await isProvisioned(log.bus, shards)) || stopping.signal.aborted) return;
    // Before the streams are there again, so that no writer takes an empty one for the one that it knew.
    log.bus.notify(notices.recheckLog);
    await provision(log.bus, settings, shards);
    logger.warn({}, 'NATS had lost streams or buckets. Created them again');
  }

  async function run({ signal }: AbortController): Promise<void> {
    for (let complaint = ''; await sleep(EVERY_MS, true, { signal }).catch(() => false);) {
      const steps = await Promise.allSettled([recreate(), ...buckets.map((bucket) => bucket.upkeep())]);
      const err: unknown = steps.find((step) => step.status === 'rejected')?.reason;
      const said = err instanceof Error ? err.message : '';
      if (said && said !== complaint && log.bus.connected && !signal.aborted) {
        logger.warn({ err }, 'The streams and buckets could not be checked');
      }
      complaint = said;
    }
  }

  void run(stopping);
  return () => stopping.abort();
}
