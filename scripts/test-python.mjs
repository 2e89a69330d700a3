// `npm run test:python`: makes each environment, checks the source in it, and runs its tests on a real sessionlog.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { DEFINITIONS, hasMicromamba, PACKAGE, prepare } from './python-environments.mjs';

const STEPS = ['environments', 'lint', 'tests'];
const NAMES = readdirSync(DEFINITIONS).map((file) => basename(file, '.yml'));

const { values: options, positionals: pytestArgs } = parseArgs({
  allowPositionals: true,
  options: {
    env: { type: 'string', multiple: true, default: NAMES },
    step: { type: 'string', multiple: true, default: STEPS },
    pip: { type: 'boolean', default: false },
  },
});

/** Besides `client`, an environment is named after its adapter. */
function commandsOf(name) {
  const adapter = name.replaceAll('-', '_');
  const mypy = ['mypy', '--strict', '--cache-dir', `.mypy_cache/${name}`];
  const pytest = ['pytest', '--quiet', '-p', 'no:cacheprovider', ...pytestArgs];
  if (name !== 'client')
    return {
      lint: [[...mypy, `src/sessionlog/adapters/${adapter}`]],
      tests: [[...pytest, `tests/adapter_${adapter}`]],
    };
  return {
    lint: [
      ['ruff', 'check'],
      ['ruff', 'format', '--check'],
      [...mypy, '--exclude', 'adapters/[a-z]\\w*/', 'src'],
    ],
    tests: [[...pytest, 'tests/client']],
  };
}

/** Environments run side by side, so each command's output is printed in one piece. */
async function run(name, prefix, [program, ...args], env) {
  const child = spawn(join(prefix, 'bin', program), args, { cwd: PACKAGE, env: { ...process.env, ...env } });
  const output = [`\n[${name}] ${program} ${args.join(' ')}\n`];
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => output.push(text));
  const [code] = await once(child, 'close');
  process.stdout.write(output.join(''));
  if (code !== 0) process.exitCode = 1;
}

async function runStep(step, prefixes, env = {}) {
  await Promise.all(
    [...prefixes].map(async ([name, prefix]) => {
      for (const command of commandsOf(name)[step]) await run(name, prefix, command, env);
    }),
  );
}

async function withSessionlog(use) {
  execFileSync(process.execPath, [join(import.meta.dirname, 'setup.mjs')], { stdio: 'inherit' });
  const scratch = mkdtempSync(join(tmpdir(), 'sessionlog-test-'));
  // Under root, Postgres runs as another user, who has to reach its files.
  chmodSync(scratch, 0o755);
  const dataDir = join(scratch, 'data');
  const cli = join(import.meta.dirname, '../dist/apps/cli/src/main.js');
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('SESSIONLOG_')));
  const up = spawn(process.execPath, [cli, '--data-dir', dataDir, 'up', '--port', '0'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(up, 'close');
  // Ctrl-C reaches the children too, and this process stays to clear up after them.
  process.on('SIGINT', () => (process.exitCode = 130));
  try {
    await new Promise((resolve, reject) => {
      createInterface(up.stdout).on('line', (line) => line.includes('#token=') && resolve());
      ended.then(() => reject(new Error('"sessionlog up" ended early')), reject);
    });
    await use(dataDir);
  } finally {
    up.kill();
    await ended;
    rmSync(scratch, { recursive: true, force: true });
  }
}

for (const [option, allowed] of Object.entries({ env: NAMES, step: STEPS })) {
  if (options[option].every((value) => allowed.includes(value))) continue;
  console.error(`--${option} must be one of ${allowed.join(', ')}.`);
  process.exit(1);
}

const installer = options.pip || !hasMicromamba() ? 'pip' : 'micromamba';
const prefixes = new Map();
for (const name of options.env) prefixes.set(name, await prepare(name, installer));
if (options.step.includes('lint')) await runStep('lint', prefixes);
if (options.step.includes('tests'))
  await withSessionlog((dataDir) => runStep('tests', prefixes, { TEST_DATA_DIR: dataDir }));
