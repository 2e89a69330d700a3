import { Injectable } from '@nestjs/common';
import { countDivergences, Database, ProjectionLag } from '#projections';
import type { Probe } from '#runtime';

@Injectable()
export class CanRead implements Probe {
  constructor(
    private readonly lag: ProjectionLag,
    private readonly database: Database,
  ) {}

  async check(): Promise<string[]> {
    const problems: string[] = [];
    for (const { shard, position, log_position, mending } of await this.lag.lags()) {
      const obstacle = position < log_position && (await this.lag.obstacleAfter(shard, position));
      if (obstacle) problems.push(obstacle);
      else if (mending) problems.push(`The two copies of shard ${shard} are being compared and mended.`);
    }
    const { mending, beyond_mending } = await countDivergences(this.database);
    if (mending > 0) problems.push(`Sessions that are being mended: ${mending}.`);
    if (beyond_mending > 0)
      problems.push(`Sessions that cannot be mended: ${beyond_mending}. "sessionlog verify" names them.`);
    return problems;
  }
}
