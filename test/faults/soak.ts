import { randomInt } from 'node:crypto';
import { Random } from '../simulation/random';
import { type Damage, DAMAGES } from './harness/damages';
import { CLUSTER, newDeployment, SINGLE } from './harness/deployment';
import { planFaults } from './harness/nemesis';
import { inflictAll, underLoad } from './harness/run';

// `npm run soak`. The seed fixes the faults and their order; the timing of real processes is never the same twice.
const seed = Number(process.env.SOAK_SEED ?? randomInt(1e9));
const total = Number(process.env.SOAK_FAULTS ?? 200);
const onCluster = Math.round(total * Number(process.env.SOAK_CLUSTER_SHARE ?? 0.2));
/** A lost log is written again whole, so a run on one deployment would get slower and slower. */
const FAULTS_PER_DEPLOYMENT = 36;

jest.setTimeout(total * 30_000 + 300_000);

it.concurrent.each([
  ['one node and one copy of each service', SINGLE, total - onCluster],
  ['three nodes and two copies of each service', CLUSTER, onCluster],
])(`loses nothing on %s (seed ${seed})`, async (name, shape, count) => {
  const faults = planFaults(new Random(seed), count, { longPauses: true, damages: Object.keys(DAMAGES) as Damage[] });
  const sums: Record<string, number> = {};
  const add = (figure: string, value: number) => (sums[figure] = (sums[figure] ?? 0) + value);
  for (const fault of faults) add('signal' in fault ? fault.signal : fault.damage, 1);

  const startedAtMs = Date.now();
  for (let round = seed; faults.length > 0; round++) {
    const deployment = await newDeployment({ ...shape, proxied: true });
    try {
      await deployment.start();
      const share = faults.splice(0, FAULTS_PER_DEPLOYMENT);
      const figures = await underLoad(deployment, round, (workload) => inflictAll(deployment, workload, share, round));
      for (const [figure, value] of Object.entries(figures)) add(figure, value);
    } finally {
      await deployment.destroy();
    }
  }
  const seconds = Math.round((Date.now() - startedAtMs) / 1000);
  process.stdout.write(`${JSON.stringify({ name, seed, seconds, ...sums }, null, 2)}\n`);
});
