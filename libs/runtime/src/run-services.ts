import { setFlagsFromString } from 'node:v8';
import { createLogger } from './logger';
import { Metrics } from './metrics';
import { serveOperatorPort } from './operator-port';
import { Platform } from './platform';
import type { RunningService, Service } from './service';
import type { Settings } from './settings';
import { Storage } from './storage';

export interface RunningServices {
  /** The gateway's, if it is among them. */
  readonly url?: string;
  stop(): Promise<void>;
}

/** Starts the services in one process, in order, once their dependencies are there. `signal` gives up the wait. */
export async function runServices(
  services: readonly Service[],
  settings: Settings,
  signal?: AbortSignal,
): Promise<RunningServices> {
  // Under load V8 may take an object of a request for a lasting one, and from then on create its like in the old
  // generation, where each keeps its request's bytes alive until the next full garbage collection.
  setFlagsFromString('--no-allocation-site-pretenuring');

  const logger = createLogger(settings.logLevel);
  const metrics = new Metrics();
  const running: RunningService[] = [];
  const closers: (() => Promise<void>)[] = [];
  let phase: 'starting' | 'serving' | 'stopping' = 'starting';

  async function check(): Promise<string[]> {
    if (phase !== 'serving') throw new Error(`The process is ${phase}.`);
    return [...new Set((await Promise.all(running.map((service) => service.check()))).flat())];
  }

  async function stop(): Promise<void> {
    phase = 'stopping';
    // The last to start is the first to drain: the gateway's requests still need the services behind it.
    const order = running.splice(0).reverse();
    for (const service of order) await service.drain();
    await Promise.all(order.map((service) => service.stop()));
    for (const close of closers.splice(0).reverse()) await close();
  }

  try {
    if (settings.metricsPort !== null)
      closers.push(await serveOperatorPort(settings.host, settings.metricsPort, metrics, check));
    const platform = await Platform.open(settings, logger, metrics, signal);
    closers.push(() => platform.bus.close());

    let storage: Storage | undefined;
    const openStorage = async () => {
      if (storage) return storage;
      const opened = (storage = await Storage.open(platform, signal));
      closers.push(() => opened.close());
      return opened;
    };
    for (const service of services) running.push(await service.start(platform, openStorage));
  } catch (error) {
    await stop();
    throw error;
  }
  phase = 'serving';
  logger.debug({ services: services.map(({ name }) => name) }, 'Serving');
  return { url: running.find(({ url }) => url)?.url, stop };
}
