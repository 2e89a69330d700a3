import { Injectable } from '@nestjs/common';
import type { ClientBase } from 'pg';
import { Bus, Logger, Shards } from '#broker';
import { Log } from '#log';
import { Handovers } from './handovers';
import { ShardRun } from './shard-run';
import { Stocktaking } from './stocktaking';

/** The projection that reads, lists and sweeps go by. Each other projector follows it. */
@Injectable()
export class SessionProjector {
  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly log: Log,
    private readonly stocktaking: Stocktaking,
    private readonly handovers: Handovers,
    private readonly logger: Logger,
  ) {}

  /** `client` holds the shard's lock. */
  async open(client: ClientBase, shard: number): Promise<ShardRun> {
    const { checkpoint } = await this.stocktaking.take(client, shard);
    const stream = this.shards.stream(shard);
    return new ShardRun(
      client,
      checkpoint,
      this.bus,
      stream,
      this.log.standIns,
      this.stocktaking,
      this.handovers,
      this.logger,
    );
  }
}
