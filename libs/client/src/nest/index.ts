import {
  ConfigurableModuleBuilder,
  Inject,
  Module,
  type ConfigurableModuleAsyncOptions,
  type DynamicModule,
  type OnApplicationShutdown,
} from '@nestjs/common';
import { connect, type ConnectionOptions, type NatsConnection } from 'nats';
import type { Credentials, Tuning } from '../caller';
import { SessionlogClient } from '../client';
import type { Fetch } from '../transport/http';

export type SessionlogModuleOptions = Credentials &
  Tuning &
  (
    | {
        /** This caller's NATS user, with its `inboxPrefix`. The module connects, and disconnects at shutdown. */
        nats: ConnectionOptions;
        url?: undefined;
      }
    | { url: string; fetch?: Fetch; nats?: undefined }
  );

export interface ModuleScope {
  /** Makes the client available to every module. Default: false. */
  isGlobal?: boolean;
}

const CONNECTION = Symbol('sessionlog NATS connection');

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } = new ConfigurableModuleBuilder<SessionlogModuleOptions>()
  .setExtras<ModuleScope>({ isGlobal: false }, (definition, { isGlobal }) => ({ ...definition, global: isGlobal }))
  .build();

/** Provides a `SessionlogClient`, to be injected by its class. */
@Module({
  providers: [
    {
      provide: CONNECTION,
      inject: [MODULE_OPTIONS_TOKEN],
      // By default `nats` gives up after ten tries, and the service would stay cut off until restarted.
      useFactory: ({ nats }: SessionlogModuleOptions) => (nats ? connect({ maxReconnectAttempts: -1, ...nats }) : null),
    },
    {
      provide: SessionlogClient,
      inject: [MODULE_OPTIONS_TOKEN, CONNECTION],
      useFactory: (options: SessionlogModuleOptions, nats: NatsConnection) =>
        new SessionlogClient(options.nats ? { ...options, nats } : options),
    },
  ],
  exports: [SessionlogClient],
})
export class SessionlogModule implements OnApplicationShutdown {
  constructor(@Inject(CONNECTION) private readonly connection: NatsConnection | null) {}

  static register(options: SessionlogModuleOptions & ModuleScope): DynamicModule {
    return { ...ConfigurableModuleClass.register(options), module: SessionlogModule };
  }

  static registerAsync(options: ConfigurableModuleAsyncOptions<SessionlogModuleOptions> & ModuleScope): DynamicModule {
    return { ...ConfigurableModuleClass.registerAsync(options), module: SessionlogModule };
  }

  async onApplicationShutdown(): Promise<void> {
    await this.connection?.close();
  }
}
