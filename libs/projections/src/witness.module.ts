import { Global, Injectable, Module } from '@nestjs/common';
import { Host, Logger } from '#broker';
import type { SessionAddress, SessionKey, TenantAddress } from '#domain';
import { ProjectedUsage, type Usage } from '#governance';
import { type Checkpoint, type ProjectedHead, Witness } from '#log';
import { fenceCheckpoint } from './checkpoints';
import { Database } from './database';
import { projectedHead } from './divergences';
import type { LinkWatch } from './link-watch';
import { ProjectionLag } from './projection-lag';
import { ProjectionsModule } from './projections.module';
import { SessionLists } from './reads/session-lists';
import { Statistics } from './reads/statistics';

@Injectable()
class PostgresWitness implements Witness {
  private readonly link: LinkWatch;

  constructor(
    private readonly database: Database,
    host: Host,
    logger: Logger,
  ) {
    this.link = database.watchLink(logger);
    host.onEnd(() => this.link.stop());
  }

  get reachable(): boolean {
    return this.link.reachable;
  }

  projectedHead(address: SessionAddress, shard: number): Promise<ProjectedHead> {
    return projectedHead(this.database, address, shard);
  }

  fenceCheckpoint(shard: number): Promise<Checkpoint | null> {
    return fenceCheckpoint(this.database, shard);
  }
}

@Injectable()
class PostgresUsage implements ProjectedUsage {
  constructor(
    private readonly lag: ProjectionLag,
    private readonly statistics: Statistics,
    private readonly lists: SessionLists,
  ) {}

  usageOf(tenant: TenantAddress): Promise<Usage> {
    return this.statistics.usageOf(tenant);
  }

  caughtUp({ tenantHash }: TenantAddress): Promise<boolean> {
    return this.lag.caughtUp({ tenantHash });
  }

  async sessionsOf(key: SessionKey): Promise<number | null> {
    return (await this.lag.caughtUp(key)) ? this.lists.countOf(key) : null;
  }
}

/** Answers what the libraries below ask of Postgres. It is global, because they cannot import it. */
@Global()
@Module({
  imports: [ProjectionsModule],
  providers: [
    { provide: Witness, useClass: PostgresWitness },
    { provide: ProjectedUsage, useClass: PostgresUsage },
  ],
  exports: [Witness, ProjectedUsage],
})
export class WitnessModule {}
