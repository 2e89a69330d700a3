import { Random } from '../simulation/random';
import { sql } from '../support/api';
import { type Damage, DAMAGES } from './harness/damages';
import { type Deployment, newDeployment, SINGLE } from './harness/deployment';
import { planFaults } from './harness/nemesis';
import { differencesFromRebuild } from './harness/projection';
import { inflictAll, underLoad } from './harness/run';

jest.setTimeout(600_000);

let deployment: Deployment;
beforeAll(async () => {
  deployment = await newDeployment({ ...SINGLE, proxied: true });
  await deployment.start();
});
afterAll(() => deployment.destroy());

it('loses and repeats nothing through a SIGKILL and a SIGSTOP of the broker, Postgres and each service', async () => {
  const faults = planFaults(new Random(1), 14);
  const figures = await underLoad(deployment, 1, (workload) => inflictAll(deployment, workload, faults, 1));
  for (const figure of [
    'retries',
    'reconnects',
    'displacedWritesRefused',
    'gapsReported',
    'chunksRead',
    'rowsCompared',
  ]) {
    expect(figures).not.toHaveProperty(figure, 0);
  }
});

it('keeps every event, hold, policy, revocation and erasure through each kind of damage', async () => {
  const faults = (Object.keys(DAMAGES) as Damage[]).map((damage) => ({ damage }));
  const figures = await underLoad(deployment, 2, (workload) => inflictAll(deployment, workload, faults, 2));
  for (const figure of ['sessionsMended', 'looksAtPledges']) expect(figures).not.toHaveProperty(figure, 0);
});

it('would notice a row of the projection that a rebuild does not give', async () => {
  await sql(
    deployment,
    `UPDATE commits SET mark = mark + 1 WHERE position = (SELECT min(position) FROM commits WHERE session_hash IN (SELECT session_hash FROM sessions WHERE removed_through = 0))`,
  );
  const { dropped, added } = await differencesFromRebuild(deployment);
  expect({ dropped, added }).toEqual({
    dropped: [expect.stringMatching(/^commits /)],
    added: [expect.stringMatching(/^commits /)],
  });
});
