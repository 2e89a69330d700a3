import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { withClient, workloads } from './scenarios/compared.mjs';
import { THIS_CHECKOUT } from './systems/processes.mjs';
import { startSessionlog } from './systems/sessionlog.mjs';

const TURN_MS = 100;
const WARM_UP_SECONDS = 3;

const program = new Command('npm run bench:builds --')
  .description("Compares the CPU that other built checkouts spend on a workload with this one's.")
  .argument('<checkouts...>')
  .option('--workloads <names>', `some of ${Object.keys(workloads).join(', ')}`, 'append,replay')
  .option('--starts <count>', 'how often each is started afresh', Number, 4)
  .option('--seconds <count>', 'how long each works after each start, its turns added up', Number, 5)
  .parse();
const { starts, seconds, workloads: names } = program.opts();
const unknown = names.split(',').find((name) => !workloads[name]);
if (unknown) program.error(`There is no workload "${unknown}".`);

const checkouts = [THIS_CHECKOUT, ...program.args.map((path) => resolve(process.env.INIT_CWD ?? '.', path))];
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** Holds requests back until it is the turn of the checkout at `index`. */
function takingTurns(client, index) {
  const roundMs = checkouts.length * TURN_MS;
  let next = null;
  return {
    follow: (...given) => client.follow(...given),
    json: client.json,
    async send(request) {
      const intoRoundMs = (performance.now() + roundMs - index * TURN_MS) % roundMs;
      if (intoRoundMs >= TURN_MS) await (next ??= sleep(roundMs - intoRoundMs).then(() => (next = null)));
      return client.send(request);
    },
  };
}

/** A machine's speed can change by half within seconds. In turns this short, that falls on all alike. */
async function inTurns(systems, workload) {
  const run = (eachSeconds) =>
    Promise.all(
      systems.map((system, index) =>
        withClient(system, (client) =>
          workloads[workload](system, takingTurns(client, index), eachSeconds * systems.length),
        ),
      ),
    );
  await run(WARM_UP_SECONDS);
  return (await run(seconds)).map(({ node_cpu_us: node, nats_cpu_us, postgres_cpu_us }) => ({
    node,
    all: node + nats_cpu_us + postgres_cpu_us,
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
  // Each start has another one go first.
  const order = checkouts.map((_, index) => (index + start) % checkouts.length);
  const systems = [];
  try {
    for (const index of order) systems.push(await startSessionlog(checkouts[index]));
    for (const [workload, earlier] of samples) {
      const figures = await inTurns(systems, workload);
      earlier.push(checkouts.map((_, index) => figures[order.indexOf(index)]));
    }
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
