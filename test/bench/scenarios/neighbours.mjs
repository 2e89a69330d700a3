import { setTimeout as sleep } from 'node:timers/promises';
import { checkReadBack, nextEvents } from '../load/events.mjs';
import { latencies, openLoop } from '../load/measure.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { using, withClient } from './compared.mjs';
import { fill } from './workloads.mjs';

const FLOODERS = 128;
const QUIET_PER_SECOND = 20;
const WARM_UP_SECONDS = 1;

const REQUESTS = {
  appends: (tenant, session) => tenant.append(session, nextEvents(session, 1)),
  reads: (tenant, session) => tenant.page(session, '', 100),
  lists: (tenant, session) => tenant.list(session),
};

/** A quiet tenant's latency for each kind of request, alone and during each kind of flood. Any error fails the run. */
export async function measureNeighbours({ unratedRounds, seconds, record }) {
  await using(await startSessionlog(), (quiet) =>
    withClient(quiet, async (client) => {
      const noisy = await quiet.asTenant('noisy');
      const [own, theirs] = [await fill(quiet, client, 64, 100, 100), await fill(noisy, client, 2048, 100, 100)];

      for (let round = 0; round < unratedRounds; round++) {
        record('quiet/idle', await probe(quiet, client, own, seconds));
        for (const [kind, request] of Object.entries(REQUESTS)) {
          const figures = await withClient(noisy, async (flooder) => {
            let [flooding, answered] = [true, 0];
            const flood = Array.from({ length: FLOODERS }, async (_, worker) => {
              for (; flooding; answered++) await flooder.send(request(noisy, theirs[worker]));
            });
            const startedAt = performance.now();
            const [latency] = await Promise.all([
              probe(quiet, client, own, seconds).finally(() => (flooding = false)),
              ...flood,
            ]);
            return { ...latency, flood_per_second: (1000 * answered) / (performance.now() - startedAt) };
          });
          record(`quiet/during_${kind}`, figures);
          await quiet.settle();
          await sleep(200);
        }
      }
      await checkReadBack(quiet, client, own, { ordered: false });
    }),
  );
}

async function probe(tenant, client, sessions, seconds) {
  const kinds = Object.keys(REQUESTS);
  const tookMs = Object.fromEntries(kinds.map((kind) => [kind, []]));
  await openLoop(
    kinds.length * QUIET_PER_SECOND,
    (ms) => ms > (WARM_UP_SECONDS + 3 * seconds) * 1000,
    async (turn) => {
      const [kind, at] = [kinds[turn % kinds.length], performance.now()];
      await client.send(REQUESTS[kind](tenant, sessions[turn % sessions.length]));
      if (turn >= WARM_UP_SECONDS * kinds.length * QUIET_PER_SECOND) tookMs[kind].push(performance.now() - at);
    },
  );
  return {
    ...latencies(Object.values(tookMs).flat()),
    ...Object.fromEntries(kinds.map((kind) => [`${kind}_p99_ms`, latencies(tookMs[kind]).p99_ms])),
  };
}
