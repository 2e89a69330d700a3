import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';

/** So that a sweep gets on under any load. */
const MOST_RESTS = 4;
/** A process that is this busy without the sweep has requests waiting. */
const BUSY = 0.9;

/** Rests for as long as some work took, so that callers keep half of the machine, and again while they use all of the process. */
export async function restAfter(workMs: number, signal: AbortSignal): Promise<void> {
  for (let rests = 0; rests < MOST_RESTS; rests++) {
    const before = performance.eventLoopUtilization();
    await sleep(workMs, undefined, { signal });
    if (performance.eventLoopUtilization(before).utilization < BUSY) return;
  }
}
