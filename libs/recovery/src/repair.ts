import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { addressOfSubject, Bus, notices } from '#broker';
import { CopiedBuckets } from '#governance';
import { isBeyondMending, Log } from '#log';
import { CatchUp, GIVE_UP_MS, POLL_MS } from './catch-up';
import type { OnProgress } from './on-progress';
import { type Finding, Verification } from './verification';

const SESSIONS_AT_ONCE = 8;

export interface Repaired {
  /** How many were mended meanwhile, and how many commits those had put back into the log. */
  sessions: number;
  commits: number;
  /** What is left. */
  findings: Finding[];
}

@Injectable()
export class Repair {
  constructor(
    private readonly bus: Bus,
    private readonly log: Log,
    private readonly buckets: CopiedBuckets,
    private readonly catchUp: CatchUp,
    private readonly verification: Verification,
  ) {}

  /**
   * Has the shards' owners mend now what they would otherwise find in their own time, and waits for that. It compares
   * `all` sessions, or only the `suspects` that have not as many messages as they should.
   */
  async run(which: 'all' | 'suspects', onProgress: OnProgress): Promise<Repaired> {
    const repaired: Repaired = { sessions: 0, commits: 0, findings: [] };
    const subscription = this.bus.subscribe(notices.mended, (commits) => {
      repaired.sessions += 1;
      repaired.commits += Number(commits);
    });
    try {
      await this.buckets.reconcile();
      await this.catchUp.andThen(onProgress, async () => {
        const { findings } = await this.verification.inspectAll(which, onProgress);
        let done = 0;
        const mend = async (found: Finding) => {
          const left = await this.untilMended(found);
          if (left) repaired.findings.push(left);
          onProgress('Mending sessions', ++done, findings.length);
        };
        await pMap(findings, mend, { concurrency: SESSIONS_AT_ONCE });
      });
      // The last notices may still be on their way.
      await sleep(POLL_MS);
      return repaired;
    } finally {
      subscription.unsubscribe();
    }
  }

  private async untilMended(found: Finding): Promise<Finding | null> {
    const address = addressOfSubject(found.subject);
    const untilMs = performance.now() + GIVE_UP_MS;
    let finding: Finding | null = found;
    for (let pauseMs = POLL_MS / 4; address && finding && performance.now() < untilMs; pauseMs *= 1.5) {
      this.log.suspect(address);
      await sleep(pauseMs);
      if (isBeyondMending(finding.kind)) break;
      finding = await this.verification.inspect(address);
    }
    return finding;
  }
}
