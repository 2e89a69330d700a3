import { Module } from '@nestjs/common';
import { AuthModule } from '#auth';
import { UploadsModule } from '#blobs';
import { GovernanceModule, VaultModule } from '#governance';
import { ProjectionsModule } from '#projections';
import { RuntimeModule, WritingModule } from '#runtime';
import { BindingsController } from './bindings.controller';
import { Forks } from './forks';
import { LeasesController } from './leases.controller';
import { LifecycleSweeps } from './lifecycle-sweeps';
import { SessionsController } from './sessions.controller';
import { ShareLinksController } from './share-links.controller';
import { TokensController } from './tokens.controller';
import { UnnamedBindings } from './unnamed-bindings';

@Module({
  imports: [AuthModule, GovernanceModule, VaultModule, ProjectionsModule, UploadsModule, RuntimeModule, WritingModule],
  controllers: [SessionsController, LeasesController, BindingsController, TokensController, ShareLinksController],
  providers: [Forks, LifecycleSweeps, UnnamedBindings],
})
export class SessionLifecycleModule {}
