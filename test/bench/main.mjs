import { writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { Command } from 'commander';
import { chart } from './chart.mjs';
import { FULL, NOT_QUICK, QUICK } from './plans.mjs';
import { profiling, saveProfile } from './profiles.mjs';
import { describe, RATIOS, summarise } from './report.mjs';
import { measureAlone } from './scenarios/alone.mjs';
import { measureBlobs } from './scenarios/blobs.mjs';
import { measureChats } from './scenarios/chats.mjs';
import { COMPARED, compareSystems } from './scenarios/compared.mjs';
import { measureNeighbours } from './scenarios/neighbours.mjs';
import { compareSizes } from './scenarios/scaling.mjs';
import { measureSearch } from './scenarios/search.mjs';
import { measureSweep } from './scenarios/sweep.mjs';
import { measureVerify } from './scenarios/verify.mjs';
import { redisVersion } from './systems/redis.mjs';
import { serverVersions } from './systems/sessionlog.mjs';

/** Each starts deployments of its own. LangGraph is loaded late, so that it is not on the heap during the comparisons. */
const SCENARIOS = {
  sizes: compareSizes,
  neighbours: measureNeighbours,
  chats: measureChats,
  blobs: measureBlobs,
  sweep: measureSweep,
  verify: measureVerify,
  alone: measureAlone,
  search: measureSearch,
  langgraph: async (given) => (await import('./scenarios/langgraph.mjs')).compareSavers(given),
};
const NAMES = [...COMPARED, ...Object.keys(SCENARIOS)];

const program = new Command('npm run bench --')
  .option('--quick', `fewer and shorter rounds without restarts, and none of ${NOT_QUICK.join(', ')}`)
  .option('--only <pattern>', "only the workloads that match, or what a ratio's name needs")
  .option('--set <size=number...>', 'change sizes of the plan, as in "rounds=1 seconds=10"')
  .option('--profile <folder>', 'write a CPU profile of the services for each timed part, and print its top')
  .option('--out <file>', 'write the results as JSON')
  .option('--chart <file>', 'write a chart as SVG')
  .addHelpText(
    'after',
    Object.entries({ Workloads: NAMES, Ratios: Object.keys(RATIOS), Sizes: Object.keys(FULL) })
      .map(([title, names]) => `\n${title}: ${names.join(', ')}`)
      .join('\n'),
  )
  .parse();
const options = program.opts();
const pathOf = (file) => resolve(process.env.INIT_CWD ?? '.', file);

const plan = { ...(options.quick ? QUICK : FULL) };
for (const setting of options.set ?? []) {
  const [, size, value] = /^(\w+)=(\d+(?:\.\d+)?)$/.exec(setting) ?? [];
  if (!Object.hasOwn(plan, size)) program.error(`"${setting}" does not give a number to a size. See --help.`);
  plan[size] = Number(value);
}

const needed = Object.entries(RATIOS)
  .filter(([name]) => new RegExp(`^(${options.only})$`).test(name))
  .flatMap(([, [ours, theirs, , scenario]]) => scenario ?? [ours, theirs]);
const chosen = options.only
  ? NAMES.filter((name) => needed.includes(name) || new RegExp(options.only).test(name))
  : NAMES.filter((name) => !(options.quick && NOT_QUICK.includes(name)));
if (chosen.length === 0) program.error(`No workload or ratio matches "${options.only}". See --help.`);

const redis = redisVersion();
if (!redis && chosen.some((name) => name.endsWith('/redis'))) {
  program.error(
    'The Redis peer needs redis-server on the PATH. Install it, as with "apt install redis-server", or choose other workloads with --only.',
  );
}

const samples = new Map();

function record(name, { profile, ...figures }) {
  samples.set(name, [...(samples.get(name) ?? []), figures]);
  const [[figure, value] = []] = Object.entries(figures);
  console.error(`${process.uptime().toFixed().padStart(4)} s  ${name}: ${figure} ${value?.toFixed(1)}`);
  if (profile) saveProfile(`${name}-${samples.get(name).length}`, profile);
}

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));
if (options.profile) profiling.folder = pathOf(options.profile);
await compareSystems({ ...plan, chosen, record });
for (const [name, measure] of Object.entries(SCENARIOS)) if (chosen.includes(name)) await measure({ ...plan, record });

const machine = {
  cpu: cpus()[0].model,
  cores: cpus().length,
  memory_gib: Math.round(totalmem() / 2 ** 30),
  node: process.version,
  ...serverVersions,
  redis,
};
const report = { format: 1, machine, plan, ...summarise(samples) };
console.log(describe(report));
if (options.out) writeFileSync(pathOf(options.out), `${JSON.stringify(report, null, 2)}\n`);
if (options.chart) writeFileSync(pathOf(options.chart), chart(report));
