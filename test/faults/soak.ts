import { randomInt } from 'node:crypto';
import { Random } from '../simulation/random';
import { CLUSTER, newDeployment, SINGLE } from './harness/deployment';
import { planFaults } from './harness/nemesis';
import { inflictAll, underLoad } from './harness/run';

// `npm run soak`. The seed fixes the faults and their order; the timing of real processes is never the same twice.
const seed = Number(process.env.SOAK_SEED ?? randomInt(1e9));
const total = Number(process.env.SOAK_FAULTS ?? 200);
const onCluster = Math.round(total * 0.28);

jest.setTimeout(total * 30_000 + 300_000);

it.concurrent.each([
  ['one node and one copy of each service', SINGLE, total - onCluster],
  ['three nodes and two copies of each service', CLUSTER, onCluster],
])(`loses nothing on %s (seed ${seed})`, async (name, shape, count) => {
  const faults = planFaults(new Random(seed), count, { longPauses: true });
  const deployment = await newDeployment(shape);
  try {
    await deployment.start();
    const startedAtMs = Date.now();
    const figures = await underLoad(deployment, seed, (workload) => inflictAll(deployment, workload, faults, seed));
    const kills = faults.filter(({ signal }) => signal === 'SIGKILL').length;
    const seconds = Math.round((Date.now() - startedAtMs) / 1000);
    process.stdout.write(
      `${JSON.stringify({ name, seed, kills, pauses: count - kills, seconds, ...figures }, null, 2)}\n`,
    );
  } finally {
    await deployment.destroy();
  }
});
