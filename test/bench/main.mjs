import { writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { Command } from 'commander';
import { chart } from './chart.mjs';
import { describe, summarise } from './report.mjs';
import { measureAlone } from './scenarios/alone.mjs';
import { measureBlobs } from './scenarios/blobs.mjs';
import { measureChats } from './scenarios/chats.mjs';
import { compareSystems } from './scenarios/compared.mjs';
import { measureNeighbours } from './scenarios/neighbours.mjs';
import { compareSizes } from './scenarios/scaling.mjs';
import { measureSearch } from './scenarios/search.mjs';

/** `unratedRounds` is for the measures that are in no ratio. */
const FULL = {
  rounds: 5,
  unratedRounds: 5,
  seconds: 3,
  restart: true,
  sessions: 100_000,
  rebuiltEvents: 1_000_000,
  searchedMessages: 1_000_000,
  readers: 10_000,
  idleSeconds: 60,
};
const QUICK = {
  rounds: 3,
  unratedRounds: 1,
  seconds: 1,
  restart: false,
  sessions: 5000,
  rebuiltEvents: 100_000,
  searchedMessages: 100_000,
  readers: 1000,
  idleSeconds: 3,
};

const options = new Command('npm run bench --')
  .option('--quick', 'fewer and shorter rounds without restarts, and fewer sessions and idle readers')
  .option('--out <file>', 'write the results as JSON')
  .option('--chart <file>', 'write a chart as SVG')
  .option(
    '--only <pattern>',
    'only what matches: "workload/system", "sizes", "neighbours", "chats", "blobs", "search" or "alone"',
  )
  .parse()
  .opts();

const plan = options.quick ? QUICK : FULL;
const wanted = (name) => new RegExp(options.only ?? '').test(name);
const samples = new Map();

function record(name, figures) {
  samples.set(name, [...(samples.get(name) ?? []), figures]);
  const [[figure, value] = []] = Object.entries(figures);
  console.error(`${name}: ${figure} ${value?.toFixed(1)}`);
}

process.once('SIGINT', () => process.exit(130));
await compareSystems({ ...plan, wanted, record });
if (wanted('sizes')) await compareSizes({ ...plan, record });
if (wanted('neighbours')) await measureNeighbours({ ...plan, rounds: plan.unratedRounds, record });
if (wanted('chats')) await measureChats({ record });
if (wanted('blobs')) await measureBlobs({ record });
if (wanted('search')) await measureSearch({ ...plan, record });
if (wanted('alone')) await measureAlone({ ...plan, rounds: plan.unratedRounds, record });

const machine = {
  cpu: cpus()[0].model,
  cores: cpus().length,
  memory_gib: Math.round(totalmem() / 2 ** 30),
  node: process.version,
};
const report = { format: 1, machine, plan, ...summarise(samples) };
const write = (file, text) => writeFileSync(resolve(process.env.INIT_CWD ?? '.', file), text);
console.log(describe(report));
if (options.out) write(options.out, `${JSON.stringify(report, null, 2)}\n`);
if (options.chart) write(options.chart, chart(report));
