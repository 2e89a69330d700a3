import { type DynamicModule, Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { nestLogger } from './logger';
import type { Platform } from './platform';
import type { Service } from './service';
import type { Storage } from './storage';
import { Admission } from './transport/admission';
import { NatsServer } from './transport/nats-server';
import { RethrowingFilter } from './transport/operation';

@Module({})
class SharedModule {}

/** `module`, with each of the process's shared objects injectable by its class. */
export function withShared(module: Type, ...shared: object[]): DynamicModule {
  const providers = shared.map((useValue) => ({ provide: useValue.constructor, useValue }));
  return { module, imports: [{ module: SharedModule, global: true, providers, exports: providers }] };
}

/** A NestJS microservice in the queue group `name`. `check` is as in `RunningService`. */
export function microservice(
  name: string,
  module: Type,
  check: (platform: Platform, storage: Storage) => Promise<string[]>,
): Service {
  return {
    name,
    async start(platform, openStorage) {
      const storage = await openStorage();
      const admission = new Admission(platform);
      const checkAll = async () => {
        await Promise.all(platform.log.streams.map((stream) => stream.info()));
        return check(platform, storage);
      };
      const server = new NatsServer(name, platform.bus, admission, checkAll, storage.link);
      const app = await NestFactory.createMicroservice(withShared(module, platform, storage, admission), {
        strategy: server,
        logger: nestLogger(platform.logger),
        abortOnError: false,
      });
      app.useGlobalFilters(new RethrowingFilter());
      await app.listen();
      return { check: checkAll, drain: () => server.drain(), stop: () => app.close() };
    },
  };
}

/** The check of a service that writes. */
export async function canWrite({ log, room }: Platform, { guard, link }: Storage): Promise<string[]> {
  await Promise.all(log.streams.map((_, shard) => guard.confirm(shard)));
  const alone = link.reachable
    ? []
    : ['Postgres cannot be reached. Only sessions that are known to be sound can be written.'];
  return [...alone, ...(await room.complaints().catch((error: unknown) => [(error as Error).message]))];
}
