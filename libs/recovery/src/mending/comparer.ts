import { Injectable } from '@nestjs/common';
import type { SessionAddress } from '#domain';
import { Log, RemovalWatermarks } from '#log';
import { Database, Projectors } from '#projections';
import type { StoredSession } from './copies';
import { compare, type Comparison } from './mend-session';
import { readStored } from './stored-session';

/** Holds a session's two copies against each other. It changes nothing. */
@Injectable()
export class Comparer {
  constructor(
    private readonly log: Log,
    private readonly database: Database,
    private readonly watermarks: RemovalWatermarks,
    private readonly projectors: Projectors,
  ) {}

  async read(address: SessionAddress): Promise<StoredSession> {
    const shard = this.log.shardOf(address);
    const watermark = await this.watermarks.recent(shard);
    return this.database.dataSource.transaction('REPEATABLE READ', (manager) =>
      readStored(manager, this.projectors.pluggedIn, shard, address, watermark),
    );
  }

  compare(address: SessionAddress): Promise<Comparison> {
    return compare(this.log, this, address);
  }
}
