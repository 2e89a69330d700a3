import { Module } from '@nestjs/common';
import { AuthModule } from '#auth';
import { BlobsModule } from '#blobs';
import { BrokerModule } from '#broker';
import { GovernanceModule, QuotasModule } from '#governance';
import { LiveModule } from '#live';
import { LogModule } from '#log';
import { ProjectionsModule } from '#projections';
import { RecoveryModule } from '#recovery';
import { AdminController } from './admin.controller';
import { AuditController } from './audit.controller';
import { BlobExport } from './blob-export';
import { BlobsController } from './blobs.controller';
import { CanRead } from './can-read';
import { DraftsController } from './drafts.controller';
import { EventsController } from './events.controller';
import { NatsStreamsController } from './nats-streams/nats-streams.controller';
import { Pages } from './pages';
import { PrincipalExport } from './principal-export';
import { Projecting } from './projecting';
import { SessionListing } from './session-listing';
import { SessionsController } from './sessions.controller';
import { TenantStats } from './tenant-stats';

@Module({
  imports: [
    BrokerModule,
    AuthModule,
    GovernanceModule,
    QuotasModule,
    LogModule,
    ProjectionsModule,
    BlobsModule,
    RecoveryModule,
    LiveModule,
  ],
  controllers: [
    EventsController,
    NatsStreamsController,
    DraftsController,
    BlobsController,
    SessionsController,
    AdminController,
    AuditController,
  ],
  providers: [Projecting, CanRead, Pages, SessionListing, PrincipalExport, BlobExport, TenantStats],
})
export class ReplayModule {}
