import { setTimeout as sleep } from 'node:timers/promises';
import { usageOf } from '../systems/processes.mjs';

export function percentile(values, share) {
  return Float64Array.from(values).sort()[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export const median = (values) =>
  (percentile(values, 0.5) -
    percentile(
      values.map((value) => -value),
      0.5,
    )) /
  2;
export const latencies = (ms) => ({ p50_ms: percentile(ms, 0.5), p99_ms: percentile(ms, 0.99) });

/** Does `work` on every item, `atOnce` at a time. */
export async function forAll(items, atOnce, work) {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: atOnce }, async () => {
      for (const item of queue) await work(item);
    }),
  );
}

export async function until(condition, what, timeoutMs = 300_000) {
  const deadline = performance.now() + timeoutMs;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(10);
  }
}

/**
 * Each worker sends its next request when the last is answered: first to warm up, then timed. `step` returns how many
 * units it did. The clock stops once the system has settled, and `finish` has returned.
 */
export async function closedLoop(system, { workers, seconds, step, finish }) {
  async function run(durationMs) {
    const startedAt = performance.now();
    const tookMs = [];
    let units = 0;
    await Promise.all(
      Array.from({ length: workers }, async (_, worker) => {
        for (let now = startedAt; now < startedAt + durationMs;) {
          const done = await step(worker);
          units += done;
          tookMs.push(-now + (now = performance.now()));
        }
      }),
    );
    await finish?.();
    await system.settle?.();
    return { units, tookMs };
  }

  await run(Math.min(seconds, 1) * 1000);
  return timed(system, () => run(seconds * 1000));
}

/** The rate and the cost of the `units` that `work` returns, and the latencies if it returns `tookMs` too. */
export async function timed(system, work) {
  await system.profiler?.('start');
  const [before, generatorBefore, startedAt] = [usageOf(system.pids), process.cpuUsage(), performance.now()];
  const { units, tookMs } = await work();
  const [elapsedMs, generator] = [performance.now() - startedAt, process.cpuUsage(generatorBefore)];

  const result = { per_second: (1000 * units) / elapsedMs, ...(tookMs && latencies(tookMs)) };
  for (const [program, { cpuSeconds, memoryMib }] of Object.entries(usageOf(system.pids, { withMemory: true }))) {
    result[`${program}_cpu_us`] = ((cpuSeconds - before[program].cpuSeconds) * 1e6) / units;
    result[`${program}_mib`] = memoryMib;
  }
  return {
    ...result,
    generator_cpu_us: (generator.user + generator.system) / units,
    ...(await system.profiler?.('stop')),
  };
}

/** Starts `step` at a fixed rate whether or not earlier ones have finished, until `done` says so. */
export async function openLoop(perSecond, done, step) {
  const startedAt = performance.now();
  const running = [];
  while (!done(performance.now() - startedAt)) {
    while (running.length < ((performance.now() - startedAt) * perSecond) / 1000) running.push(step(running.length));
    await sleep(1);
  }
  await Promise.all(running);
}
