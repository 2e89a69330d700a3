import { Module } from '@nestjs/common';
import { AuthModule } from '#auth';
import { BlobsModule } from '#blobs';
import { BrokerModule } from '#broker';
import { GovernanceModule, QuotasModule } from '#governance';
import { LiveModule } from '#live';
import { LogModule } from '#log';
import { ProjectionsModule } from '#projections';
import { RecoveryModule } from '#recovery';
import { RuntimeModule } from '#runtime';
import { AdminController } from './admin.controller';
import { AuditController } from './audit.controller';
import { BlobExport } from './blob-export';
import { BlobsController } from './blobs.controller';
import { CanRead } from './can-read';
import { DraftsController } from './drafts.controller';
import { EventsController } from './events.controller';
import { ConsumersController } from './feed/consumers.controller';
import { FeedAudit } from './feed/feed-audit';
import { FeedController } from './feed/feed.controller';
import { FeedPages } from './feed/feed-pages';
import { FeedPlaces } from './feed/feed-places';
import { LaterRemovals } from './later-removals';
import { NatsStreamsController } from './nats-streams/nats-streams.controller';
import { Pages } from './pages';
import { PrincipalExport } from './principal-export';
import { Projecting } from './projecting';
import { SearchController } from './search.controller';
import { SessionListing } from './session-listing';
import { SessionsController } from './sessions.controller';
import { TenantStats } from './tenant-stats';
import { TokenController } from './token.controller';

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
    RuntimeModule,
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
    FeedController,
    ConsumersController,
    SearchController,
    TokenController,
  ],
  providers: [
    Projecting,
    CanRead,
    Pages,
    SessionListing,
    PrincipalExport,
    BlobExport,
    TenantStats,
    FeedPages,
    FeedPlaces,
    FeedAudit,
    LaterRemovals,
  ],
})
export class ReplayModule {}
