import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Room, Shards } from '#broker';
import { RemovalWatermarks } from '#log';
import { countDivergences, Database, isMending, ProjectionLag, Projectors, shardsBehind } from '#projections';
import type { OnProgress } from './on-progress';
import { ShardOwner } from './shard-owner';

export const POLL_MS = 200;
/** Longer than another copy takes to get a shard from an owner that has gone silent. */
export const GIVE_UP_MS = 90_000;

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** For a command that has to wait for the projectors, whether or not the services are running. */
@Injectable()
export class CatchUp {
  constructor(
    private readonly shards: Shards,
    private readonly room: Room,
    private readonly watermarks: RemovalWatermarks,
    private readonly database: Database,
    private readonly projectors: Projectors,
    private readonly lag: ProjectionLag,
    private readonly owner: ShardOwner,
  ) {}

  /** Catches up, and then runs `work`. Meanwhile this process projects and mends any shard that no service does. */
  async andThen(onProgress: OnProgress, work?: () => Promise<void>): Promise<void> {
    const over = new AbortController();
    const owning = this.owner.run(null, over.signal);
    try {
      await this.untilSettled(onProgress);
      await work?.();
    } finally {
      over.abort();
      await owning;
    }
  }

  /** Returns once Postgres has what the log has now, and all that is known to need mending has been mended. */
  private async untilSettled(onProgress: OnProgress): Promise<void> {
    const { database } = this;
    const ends = await this.shards.ends();

    for (let [seen, seenAtMs] = ['', 0]; ; await sleep(POLL_MS)) {
      const passed = await Promise.all(ends.map((_, shard) => this.projectors.passed(shard)));
      const checkpoints = await Promise.all(ends.map((_, shard) => database.checkpoint(shard)));
      const reached = ends.map((end, shard) => Math.min(end, passed[shard] ?? 0));
      onProgress('Projecting the log', sum(reached), sum(ends));
      for (const [shard, end] of ends.entries()) {
        const position = checkpoints[shard]?.position ?? 0;
        const obstacle = position < end && (await this.lag.obstacleAfter(shard, position));
        if (obstacle) throw new Error(obstacle);
      }

      const { mending } = await countDivergences(database);
      const watermarks = await Promise.all(ends.map((_, shard) => this.watermarks.current(shard)));
      const surveyed = !watermarks.includes(null) && checkpoints.every((each) => each && !isMending(each));
      const settled = sum(reached) === sum(ends) && surveyed && mending === 0;
      if (settled && (await shardsBehind(database, this.shards)).length === 0) return;

      const state = JSON.stringify([passed, mending]);
      if (state !== seen) [seen, seenAtMs] = [state, performance.now()];
      if (performance.now() - seenAtMs > GIVE_UP_MS) {
        const reasons = [...(await this.room.complaints()), 'The log of the replay service says more.'];
        throw new Error(`The shards are not being projected or mended. ${reasons.join(' ')}`);
      }
    }
  }
}
