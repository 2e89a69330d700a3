import { setTimeout as sleep } from 'node:timers/promises';
import { isMending, shardsBehind } from '../checkpoints';
import type { Deployment } from '../deployment';
import { countDivergences } from '../divergences';
import { ownShards } from '../own-shards';
import { obstacleAfter } from '../projector/later-format';
import type { OnProgress } from './shards';

export const POLL_MS = 200;
/** Longer than another copy takes to get a shard from an owner that has gone silent. */
export const GIVE_UP_MS = 90_000;

/** Meanwhile, this process projects and mends any shard that no running service does. */
export async function standingBy<T>(deployment: Deployment, work: () => Promise<T>): Promise<T> {
  const over = new AbortController();
  const owning = ownShards(deployment, { scrubMs: null }, over.signal);
  try {
    return await work();
  } finally {
    over.abort();
    await owning;
  }
}

/** Returns once Postgres has what the log has now, and all that is known to need mending has been mended. */
export async function catchUp({ database, log, marks, room }: Deployment, onProgress: OnProgress): Promise<void> {
  const ends = await Promise.all(log.streams.map((stream) => stream.lastPosition()));
  const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

  for (let [seen, seenAtMs] = ['', 0]; ; await sleep(POLL_MS)) {
    const checkpoints = await Promise.all(ends.map((_, shard) => database.checkpoint(shard)));
    const reached = ends.map((end, shard) => Math.min(end, checkpoints[shard]?.position ?? 0));
    onProgress('Projecting the log', sum(reached), sum(ends));
    for (const [shard, position] of reached.entries()) {
      const obstacle = position < (ends[shard] ?? 0) && (await obstacleAfter(log, shard, position));
      if (obstacle) throw new Error(obstacle);
    }

    const { mending } = await countDivergences(database);
    const marked = await Promise.all(ends.map((_, shard) => marks.current(shard)));
    const settled = !marked.includes(null) && checkpoints.every((checkpoint) => checkpoint && !isMending(checkpoint));
    if (sum(reached) === sum(ends) && settled && mending === 0 && (await shardsBehind(database, log)).length === 0)
      return;

    const state = JSON.stringify([checkpoints.map((checkpoint) => checkpoint?.position), mending]);
    if (state !== seen) [seen, seenAtMs] = [state, performance.now()];
    if (performance.now() - seenAtMs > GIVE_UP_MS) {
      const reasons = [...(await room.complaints()), 'The log of the replay service says more.'];
      throw new Error(`The shards are not being projected or mended. ${reasons.join(' ')}`);
    }
  }
}
