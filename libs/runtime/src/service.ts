import type { DynamicModule, INestApplication, NestApplicationOptions, Type } from '@nestjs/common';
import type { Probe } from './health';

/** One of the five, as `runServices` takes it. */
export interface Service {
  readonly name: string;
  readonly module: Type;
  /** A provider of its module. Without one, it is ready when the log can be reached. */
  readonly probe?: Type<Probe>;
  /** The gateway's. Every other service is called over NATS, and uses Postgres. */
  readonly http?: HttpServer;
}

export interface HttpServer {
  create(root: DynamicModule, options: NestApplicationOptions): Promise<INestApplication>;
  /** Returns its URL. */
  listen(app: INestApplication): Promise<string>;
  /** Takes no new request, and finishes those that it has. */
  drain(app: INestApplication): Promise<void>;
}
