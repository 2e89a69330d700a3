import { simulate } from './simulate';

const STEPS = 500;
const { SIMULATION_SEED, SIMULATION_RUNS = '25' } = process.env;
const seeds = Array.from({ length: Number(SIMULATION_RUNS) }, (_, index) => index + 1);

/** A run that met none of these would prove little. */
const SITUATIONS = [
  ...['dropped', 'reply lost', 'landed late', 'raced', 'replayed', 'pruned', 'forgotten'],
  ...['retained', 'partial', 'aged_out', 'DATA_LOSS', 'SEQ_CONFLICT', 'IDEMPOTENCY_KEY_REUSED', 'ON_HOLD'],
  ...['LEASE_HELD', 'LEASE_EXPIRED', 'SESSION_TAKEN_OVER', 'PERMISSION_DENIED'],
  ...['chunks taken', 'chunks DRAFT_GAP', 'chunks stopped', 'share read', 'share ended'],
  ...['fork read', 'fork cut off', 'cascaded', 'stood in'],
  ...['mended lost', 'mended resurrected', 'mended misprojected', 'mend cut off', 'no room', 'freed while full'],
];

jest.setTimeout(3_600_000);

it('agrees with the model through lost replies, duplicates, crashes, lag, clock jumps and damaged stores', async () => {
  if (SIMULATION_SEED) return void (await simulate(Number(SIMULATION_SEED), STEPS));
  const seen = {};
  for (const seed of seeds) Object.assign(seen, await simulate(seed, STEPS));
  expect(Object.keys(seen)).toEqual(expect.arrayContaining(SITUATIONS));
});

it('finishes an erasure whose commit is pruned before a mend', async () => {
  await expect(simulate(84, STEPS)).resolves.toHaveProperty('pruned');
});

it('repeats a run from its seed', async () => {
  expect(await simulate(7, STEPS)).toEqual(await simulate(7, STEPS));
});

it.each([
  [
    'ignores the condition of a write',
    ({ stream }) => {
      const publish = stream.publish.bind(stream);
      stream.publish = async (subject, bytes) => publish(subject, bytes, (await stream.last(subject))?.position ?? 0);
    },
  ],
  [
    'purges one message too many',
    ({ stream }) => {
      const purgeBefore = stream.purgeBefore.bind(stream);
      stream.purgeBefore = (subject, position) => purgeBefore(subject, position + 1);
    },
  ],
  [
    'keeps no removal watermark',
    (world) => Object.assign(world.watermarks, { recent: async () => Infinity, raise() {} }),
  ],
])('notices a broker that %s', async (_, tamper) => {
  const runAll = async () => {
    for (let seed = 1; seed <= 60; seed++) await simulate(seed, STEPS, tamper);
  };
  await expect(runAll()).rejects.toThrow(/^Seed \d+ failed at step/);
});
