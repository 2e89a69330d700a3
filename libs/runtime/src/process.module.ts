import { type DynamicModule, Module, type Type } from '@nestjs/common';
import { AuthSettings, ProviderObserver } from '#auth';
import { BlobSettings } from '#blobs';
import { BrokerSettings, Host, Logger } from '#broker';
import { GovernanceSettings } from '#governance';
import { WriteObserver } from '#log';
import { DatabaseSettings } from '#projections';
import { MendObserver } from '#recovery';
import { Metrics } from './metrics';
import { ServiceSettings, type Settings } from './settings';
import { Tracing } from './tracing/tracing';

/** Startup errors are thrown to the command, which reports them itself. */
export const QUIET_START = { logger: false, abortOnError: false } as const;

/** The root of a process: its `modules`, and what every one of them may ask for. */
@Module({})
export class ProcessModule {
  static of(
    modules: Type[],
    settings: Settings,
    host: Host,
    logger: Logger,
    metrics: Metrics,
    tracing: Tracing = { on: false },
  ): DynamicModule {
    const kindsOfSettings = [
      ServiceSettings,
      BrokerSettings,
      DatabaseSettings,
      AuthSettings,
      GovernanceSettings,
      BlobSettings,
    ];
    const providerObserver: ProviderObserver = {
      onKeyFetchFailure(err) {
        metrics.keyFetchFailures.inc();
        logger.warn({ err }, "The identity provider's keys cannot be fetched");
      },
    };
    const providers = [
      ...kindsOfSettings.map((provide) => ({ provide, useValue: settings })),
      ...[Metrics, WriteObserver, MendObserver].map((provide) => ({ provide, useValue: metrics })),
      { provide: ProviderObserver, useValue: providerObserver },
      { provide: Tracing, useValue: tracing },
      { provide: Host, useValue: host },
      { provide: Logger, useValue: logger },
    ];
    return { module: ProcessModule, global: true, imports: modules, providers, exports: providers };
  }
}
