import { type DynamicModule, Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { nestLogger } from './logger';
import type { Platform } from './platform';
import type { Service } from './service';
import type { Storage } from './storage';
import { Admission } from './transport/admission';
import { NatsServer } from './transport/nats-server';
import { AdmissionPipe, ProblemFilter } from './transport/operation';

@Module({})
class SharedModule {}

/** `module`, with each of the process's shared objects injectable by its class. */
export function withShared(module: Type, ...shared: object[]): DynamicModule {
  const providers = shared.map((useValue) => ({ provide: useValue.constructor, useValue }));
  return { module, imports: [{ module: SharedModule, global: true, providers, exports: providers }] };
}

/** A NestJS microservice in the queue group `name`. `check` throws while the service cannot do its work. */
export function microservice(
  name: string,
  module: Type,
  check: (platform: Platform, storage: Storage) => Promise<unknown>,
): Service {
  return {
    name,
    async start(platform, openStorage) {
      const storage = await openStorage();
      const admission = new Admission(platform);
      const checkAll = async () => {
        await Promise.all([check(platform, storage), ...platform.log.streams.map((stream) => stream.info())]);
      };
      const server = new NatsServer(name, platform.bus, admission, checkAll);
      const app = await NestFactory.createMicroservice(withShared(module, platform, storage, admission), {
        strategy: server,
        logger: nestLogger(platform.logger),
        abortOnError: false,
      });
      app.useGlobalPipes(new AdmissionPipe(admission));
      app.useGlobalFilters(new ProblemFilter(admission));
      await app.listen();
      return { check: checkAll, drain: () => server.drain(), stop: () => app.close() };
    },
  };
}

/** The check of a service that writes. */
export function canWrite({ log }: Platform, { guard }: Storage): Promise<unknown> {
  return Promise.all(log.streams.map((_, shard) => guard.confirm(shard)));
}
