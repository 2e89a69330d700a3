import { setTimeout as sleep } from 'node:timers/promises';
import { addressOfSubject, isBeyondMending, notices } from '#log';
import type { Deployment } from '../deployment';
import { eachAtOnce } from '../each-at-once';
import { catchUp, GIVE_UP_MS, POLL_MS, standingBy } from './catch-up';
import type { OnProgress } from './shards';
import { type Finding, inspect, inspectAll } from './verify';

const SESSIONS_AT_ONCE = 8;

export interface Repaired {
  /** How many were mended meanwhile, and how many commits those had put back into the log. */
  sessions: number;
  commits: number;
  /** What is left. */
  findings: Finding[];
}

/**
 * Has the shards' owners mend now what they would otherwise find in their own time, and waits for that. It compares
 * `all` sessions, or only the `suspects` that have not as many messages as they should.
 */
export async function repair(deployment: Deployment, which: 'all' | 'suspects', onProgress: OnProgress) {
  const repaired: Repaired = { sessions: 0, commits: 0, findings: [] };
  const { bus } = deployment.log;
  const subscription = bus.subscribe(notices.mended, (commits) => {
    repaired.sessions += 1;
    repaired.commits += Number(commits);
  });
  try {
    await Promise.all(deployment.buckets.map((bucket) => bucket.reconcile()));
    await standingBy(deployment, async () => {
      await catchUp(deployment, onProgress);
      const { findings } = await inspectAll(deployment, which, onProgress);
      let done = 0;
      await eachAtOnce(findings, SESSIONS_AT_ONCE, async (found) => {
        const left = await untilMended(deployment, found);
        if (left) repaired.findings.push(left);
        onProgress('Mending sessions', ++done, findings.length);
      });
    });
    // The last notices may still be on their way.
    await sleep(POLL_MS);
    return repaired;
  } finally {
    subscription.unsubscribe();
  }
}

async function untilMended(deployment: Deployment, found: Finding): Promise<Finding | null> {
  const address = addressOfSubject(found.subject);
  const untilMs = performance.now() + GIVE_UP_MS;
  let finding: Finding | null = found;
  for (let pauseMs = POLL_MS / 4; address && finding && performance.now() < untilMs; pauseMs *= 1.5) {
    deployment.log.suspect(address);
    await sleep(pauseMs);
    if (isBeyondMending(finding.kind)) break;
    finding = await inspect(deployment, address);
  }
  return finding;
}
