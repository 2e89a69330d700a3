import { type Bus, readLayout, releaseNeeded } from '#broker';
import { laterFormatOf } from '#log';

export async function describeLaterFormat(bus: Bus, shard: number, bytes: Buffer): Promise<string> {
  const needed = releaseNeeded((await readLayout(bus)).layout);
  return `The projector of shard ${shard} has stopped at a commit of format ${laterFormatOf(bytes)}, which needs ${needed}.`;
}
