import { Module } from '@nestjs/common';
import { BrokerModule, Bus, Host, Logger } from '#broker';
import { required } from '#domain';
import { GovernanceModule } from '#governance';
import { LogModule } from '#log';
import { AuditIndex } from './audit-index';
import { Database } from './database';
import { FeedProjector } from './feed/feed-projector';
import { FeedStore } from './feed/feed-store';
import { Housekeeping } from './housekeeping';
import { Pairing } from './pairing';
import { ProjectionLag } from './projection-lag';
import { Handovers } from './projector/handovers';
import { ProjectorProgress } from './projector/projector-progress';
import { Projectors } from './projector/projectors';
import { SessionProjector } from './projector/session-projector';
import { Stocktaking } from './projector/stocktaking';
import { DecodedStates } from './reads/decoded-states';
import { Histories } from './reads/histories';
import { PolicyImpact } from './reads/policy-impact';
import { SessionLists } from './reads/session-lists';
import { Statistics } from './reads/statistics';
import { Tenants } from './reads/tenants';
import { SearchIndex } from './search/search-index';
import { SearchProjector } from './search/search-projector';
import { SearchSwitch } from './search/search-switch';
import { SqlLogins } from './sql-logins';

export abstract class DatabaseSettings {
  abstract readonly databaseUrl: string | null;
}

function openDatabase(settings: DatabaseSettings, host: Host, logger: Logger): Promise<Database> {
  const url = required(settings.databaseUrl, 'SESSIONLOG_DATABASE_URL');
  return host.reach('Postgres', async () => {
    const database = await Database.open(url, logger);
    host.onEnd(() => database.close());
    return database;
  });
}

const shared = [
  ...[Pairing, SessionProjector, Projectors, ProjectionLag],
  ...[ProjectorProgress, FeedProjector, FeedStore, SearchProjector, SearchIndex, SearchSwitch, SqlLogins],
  ...[Histories, SessionLists, Statistics, PolicyImpact, Tenants, Housekeeping, AuditIndex],
];

@Module({
  imports: [BrokerModule, LogModule, GovernanceModule],
  providers: [
    // After the bus, which refuses to connect beside a release that a migration would break.
    { provide: Database, inject: [DatabaseSettings, Host, Logger, Bus], useFactory: openDatabase },
    Stocktaking,
    Handovers,
    DecodedStates,
    ...shared,
  ],
  exports: [Database, ...shared],
})
export class ProjectionsModule {}
