import type { INestApplicationContext, Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { createLogger } from './logger';
import { Metrics } from './metrics';
import { ProcessHost } from './process-host';
import { ProcessModule, QUIET_START } from './process.module';
import type { Settings } from './settings';

/** Connects to both stores for a maintenance command, which then takes what it needs from `modules`. */
export async function runCommand<T>(
  modules: Type[],
  settings: Settings,
  work: (app: INestApplicationContext) => Promise<T>,
): Promise<T> {
  const logger = createLogger(settings.logLevel);
  const host = new ProcessHost(false, logger);
  try {
    const root = ProcessModule.of(modules, settings, host, logger, new Metrics());
    return await work(await NestFactory.createApplicationContext(root, QUIET_START));
  } finally {
    await host.end();
  }
}
