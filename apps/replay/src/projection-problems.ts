import { countDivergences, obstacleAfter } from '#projections';
import type { Platform, Storage } from '#runtime';

/** Throws unless both stores can be read. */
export async function projectionProblems({ log }: Platform, { progress, database }: Storage): Promise<string[]> {
  const problems: string[] = [];
  for (const { shard, position, log_position, mending } of await progress.lags()) {
    const obstacle = position < log_position && (await obstacleAfter(log, shard, position));
    if (obstacle) problems.push(obstacle);
    else if (mending) problems.push(`The two copies of shard ${shard} are being compared and mended.`);
  }
  const { mending, beyond_mending } = await countDivergences(database);
  if (mending > 0) problems.push(`Sessions that are being mended: ${mending}.`);
  if (beyond_mending > 0)
    problems.push(`Sessions that cannot be mended: ${beyond_mending}. "sessionlog verify" names them.`);
  return problems;
}
