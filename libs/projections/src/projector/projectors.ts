import { Injectable } from '@nestjs/common';
import type { ClientBase } from 'pg';
import { Bus, notices, Shards } from '#broker';
import type { Fact } from '#domain';
import { Database } from '../database';
import { ProjectionLag } from '../projection-lag';
import { SESSION_TABLES } from '../schema/entities';
import { FollowingReader, IDLE_CHECK_MS } from './following-reader';
import { Handovers } from './handovers';
import { checkpointsOf, type Projector } from './projector';
import { CheckpointMoved } from './store-batch';
import { withStandIns } from './with-stand-ins';

const isRemoval = ({ fact }: Fact) => ['pruned', 'erased', 'forgotten', 'redacted'].includes(fact);

/** Knows every projector, for those who run, rebuild, verify or wait for them all. */
@Injectable()
export class Projectors {
  readonly pluggedIn: Projector[] = [];

  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly database: Database,
    private readonly lag: ProjectionLag,
    private readonly handovers: Handovers,
  ) {}

  /** In its constructor, so that it is known before anything runs. */
  add(projector: Projector): void {
    this.pluggedIn.push(projector);
  }

  /** Those that a rebuild fills again from the log. */
  get tables(): string[] {
    return [...SESSION_TABLES, ...this.pluggedIn.flatMap((each) => [checkpointsOf(each), ...each.tables])];
  }

  /** SQL for the position that every projector has passed, in the shard that the expression `shard` gives. */
  passedSql(shard: string): string {
    const tables = ['checkpoints', ...this.pluggedIn.map(checkpointsOf)];
    return `least(${tables.map((table) => `coalesce((SELECT position FROM ${table} WHERE shard = ${shard}), 0)`).join()})`;
  }

  async passed(shard: number): Promise<number> {
    const select = `SELECT ${this.passedSql('$1')} AS position`;
    return (await this.database.dataSource.query<[{ position: number }]>(select, [shard]))[0].position;
  }

  /** Runs a plugged-in projector on a shard until `signal` aborts. `client` holds their lock. */
  async follow(projector: Projector, shard: number, client: ClientBase, signal: AbortSignal): Promise<void> {
    const [stream, table, { connectionEpoch }] = [this.shards.stream(shard), checkpointsOf(projector), this.bus];
    const begin = `INSERT INTO ${table} AS c VALUES ($1, 0) ON CONFLICT (shard) DO UPDATE SET shard = c.shard RETURNING position`;
    let from = (await client.query<{ position: number }>(begin, [shard])).rows[0]?.position ?? 0;
    const reader = new FollowingReader(this.bus, stream, this.handovers.open(shard));
    try {
      while (!signal.aborted) {
        const { to, commits } = await reader.next(from);
        if (to === from) {
          const unmoved = `SELECT FROM ${table} WHERE shard = $1 AND position = $2`;
          if ((await client.query(unmoved, [shard, from])).rowCount !== 1) throw new CheckpointMoved();
          continue;
        }
        // Only positions that the sessions' projector has passed are never given out again.
        while (!(await this.lag.reached(shard, to, IDLE_CHECK_MS))) if (signal.aborted) return;
        if (connectionEpoch !== this.bus.connectionEpoch) return;

        await client.query('BEGIN');
        // What `lag` has heard may be from before a rebuild, and stand-ins are found in the sessions' rows.
        const advance = `
          UPDATE ${table} SET position = $3 WHERE shard = $1 AND position = $2
            AND $3 <= (SELECT position FROM checkpoints WHERE shard = $1)`;
        if ((await client.query(advance, [shard, from, to])).rowCount !== 1) throw new CheckpointMoved();
        for await (const group of withStandIns(client, { shard, from, to }, commits))
          await projector.project(client, group);
        await client.query('COMMIT');
        const tenants = new Set(commits.map(({ address }) => address.tenantHash));
        this.bus.notify(notices.followed(projector.name), [shard, ...tenants].join(' '));
        if (commits.some(({ commit }) => commit.facts.some(isRemoval))) this.bus.notify(notices.deletionsDue);
        from = to;
      }
    } finally {
      reader.close();
    }
  }
}
