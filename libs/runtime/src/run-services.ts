import { setFlagsFromString } from 'node:v8';
import type { DynamicModule, INestApplicationContext, INestMicroservice } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestMicroservice } from '@nestjs/microservices';
import { scopeWarning } from '#auth';
import { type Host, Shards } from '#broker';
import type { Readiness } from '#wire';
import { Health, type Probe } from './health';
import { createLogger, nestLogger } from './logger';
import { Metrics } from './metrics';
import { serveOperatorPort } from './operator-port';
import { ProcessHost } from './process-host';
import { ProcessModule, QUIET_START } from './process.module';
import { RuntimeModule } from './runtime.module';
import type { Service } from './service';
import type { Settings } from './settings';
import { StoresModule } from './stores.module';
import { startTracing } from './tracing/tracing';
import { NatsServer } from './transport/nats-server';
import { NatsTransportModule, useTransport } from './transport/nats-transport.module';

export interface RunningServices {
  /** The gateway's, if it is among them. */
  readonly url?: string;
  stop(): Promise<void>;
}

/** Runs the services as one Nest application, once their dependencies are there. `signal` gives up the wait. */
export async function runServices(
  services: readonly Service[],
  settings: Settings,
  signal?: AbortSignal,
): Promise<RunningServices> {
  // Under load V8 may take an object of a request for a lasting one, and from then on create its like in the old
  // generation, where each keeps its request's bytes alive until the next full garbage collection. Without this flag,
  // an append takes 13% more CPU.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // The heap is small and pages' buffers count against it, so V8 can fall into one full collection after another.
  // Without this flag, a page of 100 events takes 76% more CPU.
  setFlagsFromString('--heap-growing-percent=100');

  const [logger, metrics] = [createLogger(settings.logLevel), new Metrics()];
  const warning = scopeWarning(settings.oidc);
  if (warning) logger.warn({}, warning);
  const host = new ProcessHost(true, logger, signal);
  const inPhase = (phase: string) => () => Promise.resolve({ ready: false, problems: [`The process is ${phase}.`] });
  let readiness: () => Promise<Readiness> = inPhase('starting');
  const stop = () => {
    readiness = inPhase('stopping');
    return host.end();
  };

  try {
    const { metricsPort } = settings;
    if (metricsPort !== null)
      host.onEnd(await serveOperatorPort(settings.host, metricsPort, metrics, () => readiness()));

    const tracing = await startTracing(
      services.length === 1 ? `sessionlog-${services[0]?.name}` : 'sessionlog',
      host,
      logger,
    );
    const overNats = services.some(({ http }) => !http) ? [StoresModule, NatsTransportModule] : [];
    const modules = [RuntimeModule, ...overNats, ...services.map(({ module }) => module)];
    const root = ProcessModule.of(modules, settings, host, logger, metrics, tracing);
    const { app, url } = await start(root, services, host);
    app.useLogger(nestLogger(logger));
    readiness = () => app.get(Health).of(probesOf(app, services));
    logger.debug({ services: services.map(({ name }) => name) }, 'Serving');
    return { url, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** What starts last is the first to drain: the gateway's requests still need the services behind it. */
async function start(root: DynamicModule, services: readonly Service[], host: Host) {
  const http = services.find((service) => service.http)?.http;
  const overNats = services.filter((service) => !service.http);
  const options = { inject: [NatsServer], useFactory: (strategy: NatsServer) => ({ strategy }), ...QUIET_START };
  const gateway = await http?.create(root, QUIET_START);
  const app = gateway ?? (await NestFactory.createMicroservice(root, options));

  let microservice = gateway ? undefined : (app as INestMicroservice);
  if (gateway && overNats.length > 0) {
    microservice = gateway.connectMicroservice(options, { deferInitialization: true });
    // The two share their providers, whose hooks must run only once.
    (microservice as NestMicroservice).setIsInitHookCalled(true);
  }
  if (microservice) useTransport(microservice, probesOf(app, overNats));

  await gateway?.init();
  await microservice?.listen();
  host.onEnd(() => app.close());
  if (microservice) host.onEnd(() => app.get(NatsServer).drain());
  if (!http || !gateway) return { app };
  host.onEnd(() => http.drain(gateway));
  return { app, url: await http.listen(gateway) };
}

function probesOf(app: INestApplicationContext, services: readonly Service[]): Map<string, Probe> {
  const shards = app.get(Shards);
  const probeOf = ({ probe }: Service): Probe => ({
    async check() {
      await shards.openIfLaidOut();
      await shards.ends();
      return probe ? app.get(probe).check() : [];
    },
  });
  return new Map(services.map((service) => [service.name, probeOf(service)]));
}
