import { resolve } from 'node:path';
import { Command } from 'commander';
import { withClient, workloads } from './scenarios/compared.mjs';
import { THIS_CHECKOUT } from './systems/processes.mjs';
import { startSessionlog } from './systems/sessionlog.mjs';

const TURN_SECONDS = 2;

const program = new Command('npm run bench:builds --')
  .description("Compares the CPU that other built checkouts spend on a workload with this one's.")
  .argument('<checkouts...>')
  .option('--workloads <names>', `some of ${Object.keys(workloads).join(', ')}`, 'append,replay')
  .option('--starts <count>', 'how often each is started afresh', Number, 4)
  .option('--turns <count>', `turns of ${TURN_SECONDS} s for each, after each start`, Number, 4)
  .parse();
const { starts, turns, workloads: names } = program.opts();
const unknown = names.split(',').find((name) => !workloads[name]);
if (unknown) program.error(`There is no workload "${unknown}".`);

const checkouts = [THIS_CHECKOUT, ...program.args.map((path) => resolve(process.env.INIT_CWD ?? '.', path))];
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** Each checkout's mean figures. They take short turns, so that a slow minute of the machine falls on all alike. */
async function inTurns(systems, workload) {
  const run = (system) => withClient(system, (client) => workloads[workload](system, client, TURN_SECONDS));
  for (const system of systems) await run(system);
  const results = new Map(systems.map((system) => [system, []]));
  for (let turn = 0; turn < turns; turn++) {
    for (const system of turn % 2 ? systems.toReversed() : systems) results.get(system).push(await run(system));
  }
  return [...results.values()].map((figures) => ({
    node: mean(figures.map((each) => each.node_cpu_us)),
    all: mean(figures.map((each) => each.node_cpu_us + each.nats_cpu_us + each.postgres_cpu_us)),
  }));
}

/** The mean difference in percent, and its standard error over the starts. */
function difference(ratios) {
  const average = mean(ratios);
  const error = Math.sqrt(mean(ratios.map((ratio) => (ratio - average) ** 2)) / (ratios.length - 1));
  return `${average < 1 ? '' : '+'}${(100 * (average - 1)).toFixed(1)}% ± ${(100 * error).toFixed(1)}`;
}

process.once('SIGINT', () => process.exit(130));
const samples = new Map(names.split(',').map((workload) => [workload, []]));
for (let start = 1; start <= starts; start++) {
  console.error(`Start ${start} of ${starts}`);
  const systems = [];
  try {
    for (const checkout of checkouts) systems.push(await startSessionlog({}, checkout));
    for (const [workload, earlier] of samples) earlier.push(await inTurns(systems, workload));
  } finally {
    await Promise.all(systems.map((system) => system.stop()));
  }
}

for (const [workload, byStart] of samples) {
  const rows = checkouts.map((checkout, index) => {
    const against = (figure) => (index ? difference(byStart.map((each) => each[index][figure] / each[0][figure])) : '');
    const microseconds = Number(mean(byStart.map((each) => each[index].node)).toPrecision(3));
    return [checkout, { 'Node, µs': microseconds, Node: against('node'), 'With both servers': against('all') }];
  });
  console.log(workload);
  console.table(Object.fromEntries(rows));
}
