import { Module } from '@nestjs/common';
import { BindingVault } from '#log';
import { Platform } from '#runtime';
import { BindingsController } from './bindings.controller';
import { LeasesController } from './leases.controller';
import { LifecycleSweeps } from './lifecycle-sweeps';
import { SessionsController } from './sessions.controller';
import { TokensController } from './tokens.controller';
import { UnnamedBindings } from './unnamed-bindings';

@Module({
  controllers: [SessionsController, LeasesController, BindingsController, TokensController],
  providers: [
    LifecycleSweeps,
    UnnamedBindings,
    {
      provide: BindingVault,
      inject: [Platform],
      useFactory: ({ bus, keyring }: Platform) => new BindingVault(bus, keyring),
    },
  ],
})
export class SessionLifecycleModule {}
