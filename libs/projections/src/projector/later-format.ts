import { type Bus, laterFormatOf, type Log, readLayout, releaseNeeded, shardSubjects } from '#log';

export async function describeLaterFormat(bus: Bus, shard: number, bytes: Buffer): Promise<string> {
  const needed = releaseNeeded((await readLayout(bus)).layout);
  return `The projector of shard ${shard} has stopped at a commit of format ${laterFormatOf(bytes)}, which needs ${needed}.`;
}

/** Why the projector cannot get past this checkpoint, or null if it can. */
export async function obstacleAfter(log: Log, shard: number, checkpoint: number): Promise<string | null> {
  const next = await log.stream(shard).next(shardSubjects(shard), checkpoint);
  return next && laterFormatOf(next.bytes) !== null ? describeLaterFormat(log.bus, shard, next.bytes) : null;
}
