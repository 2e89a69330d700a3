import { Injectable } from '@nestjs/common';
import { Shards } from '#broker';
import { digest, Outage, type TenantKey } from '#domain';
import { RemovalWatermarks } from '#log';
import { Database } from '../database';
import { CheckpointRow } from '../schema/entities';
import { FeedSnapshot, type FeedState } from './feed-snapshot';

export * from './feed-snapshot';

interface StateRow {
  readonly log_id: string;
  readonly position: number;
  readonly last_tombstone: number;
  readonly missed_through: number;
  readonly expired_at: number;
  readonly disowned: number;
}

/** The only way to read a tenant's feed, and it takes an authorized key. */
@Injectable()
export class FeedStore {
  constructor(
    private readonly database: Database,
    private readonly shards: Shards,
    private readonly watermarks: RemovalWatermarks,
  ) {}

  async read<T>(tenant: TenantKey, work: (snapshot: FeedSnapshot) => Promise<T>): Promise<T> {
    // Before the snapshot, so that none of these is later than what the feed had met by then.
    const destroyed = await Promise.all(this.shards.streams.map((_, shard) => this.watermarks.lastTombstone(shard)));
    return this.database.asTenant(tenant, async ({ client, manager }) => {
      const select = `SELECT *, set_config('sessionlog.feed', $1, true), set_config('enable_seqscan', 'off', true) FROM feed_state ORDER BY shard`;
      const { rows } = await client.query<StateRow>(select, [tenant.tenantHash]);
      if (rows.length !== destroyed.length) throw new Outage('The projection has not begun. Try again shortly.');
      const checkpoints = await manager.find(CheckpointRow, { order: { shard: 'ASC' } });
      return work(new FeedSnapshot(client, tenant, { ...stateOf(rows, destroyed), checkpoints }));
    });
  }
}

function stateOf(rows: readonly StateRow[], destroyed: readonly number[]): Omit<FeedState, 'checkpoints'> {
  return {
    history: digest(...rows.flatMap(({ log_id, disowned }) => [log_id, String(disowned)])),
    through: rows.map(({ position }) => position),
    missedThrough: rows.map(({ last_tombstone, missed_through }, shard) =>
      last_tombstone < (destroyed[shard] ?? 0) ? (destroyed[shard] ?? 0) : missed_through,
    ),
    expiredAtMs: Math.max(...rows.map(({ expired_at }) => expired_at)),
  };
}
