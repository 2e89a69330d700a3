import { Injectable } from '@nestjs/common';
import { Shards } from '#broker';
import { Refused, SECOND_MS, type TenantKey } from '#domain';
import { FeedProjector, type FeedState, FeedStore, ProjectionLag } from '#projections';
import { type FeedCursor, lossOf, newCursor, rangesAhead } from './feed-cursor';

/** Of each shard. A longer backlog is given as this long. */
const MOST_COUNTED_ROWS = 100_000;

const dataLoss = (why: string) =>
  new Refused({
    code: 'DATA_LOSS',
    detail: `${why} Drop the copy, and read from the start.`,
    missing: null,
    resume_cursor: null,
  });

/** Where a reader stands in the feed, and whether it can go on from there. */
@Injectable()
export class FeedPlaces {
  constructor(
    private readonly store: FeedStore,
    private readonly projector: FeedProjector,
    private readonly lag: ProjectionLag,
    private readonly shards: Shards,
  ) {}

  /** After every write that has been answered. Only a position that Postgres has is never given out again. */
  async now(tenant: TenantKey): Promise<FeedCursor> {
    await this.lag.requireCaughtUp(tenant);
    return this.store.read(tenant, ({ state }) => {
      const positions = state.checkpoints.map(({ position }) => position);
      return Promise.resolve(newCursor(state, Date.now(), positions));
    });
  }

  /** Null stands for the start. */
  checked(cursor: FeedCursor | null, state: FeedState, nowMs: number): FeedCursor {
    const loss = cursor && lossOf(cursor, state, nowMs - this.projector.ttlMs);
    if (loss) throw dataLoss(loss);
    return cursor ?? newCursor(state, nowMs);
  }

  /** If both copies have lost their end, other commits will get the positions that the reader has passed. */
  async refuseBeyondLog({ places }: FeedCursor, { checkpoints }: FeedState): Promise<void> {
    for (const [shard, { position }] of places.entries()) {
      if (position <= (checkpoints[shard]?.position ?? 0)) continue;
      if (position > (await this.shards.stream(shard).lastPosition()))
        throw dataLoss('The log has lost changes that the reader has had.');
    }
  }

  /** Null if the reader cannot go on. */
  backlog(tenant: TenantKey, cursor: FeedCursor | null): Promise<{ changes: number; seconds: number } | null> {
    return this.store.read(tenant, async (snapshot) => {
      const [{ state }, nowMs] = [snapshot, Date.now()];
      if (cursor && lossOf(cursor, state, nowMs - this.projector.ttlMs)) return null;
      const ranges = rangesAhead(cursor ?? newCursor(state, nowMs), state);
      const { changes, oldestAtMs } = await snapshot.backlog(ranges, MOST_COUNTED_ROWS);
      return { changes, seconds: Math.max(0, nowMs - (oldestAtMs ?? nowMs)) / SECOND_MS };
    });
  }
}
