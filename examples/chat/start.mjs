// Starts the app from a fresh clone: installs, builds, and runs a sessionlog of its own unless SESSIONLOG_URL names one.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';

process.chdir(import.meta.dirname);
if (existsSync('.env')) process.loadEnvFile('.env');

const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });
const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

run(process.execPath, '../../scripts/setup.mjs');
if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) run('npm', 'ci', '--include=dev');
run('npm', 'run', '--silent', 'build');

const children = [];
function start(args, options) {
  // In a group of its own, so that Ctrl-C does not stop sessionlog before the app has stored its answers.
  const child = spawn(process.execPath, args, { stdio: 'inherit', detached: true, ...options });
  children.unshift({ child, exited: once(child, 'exit') });
  child.on('exit', (code) => stop(code ?? 1));
  return child;
}

let isStopping = false;
async function stop(code) {
  if (isStopping) return;
  isStopping = true;
  for (const { child, exited } of children) {
    child.kill();
    await exited;
  }
  process.exit(code);
}
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop(0));

async function startSessionlog() {
  const cli = ['../../dist/apps/cli/src/main.js', '--data-dir', process.env.CHAT_DATA_DIR ?? '.sessionlog'];
  const up = start([...cli, 'up', '--port', '0', '--json'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const [connection] = await once(createInterface(up.stdout), 'line');
  const { url } = JSON.parse(connection);
  const token = (scope) => {
    const args = ['token', '--tenant', 'chat', '--principal', 'chat-server', '--scope', scope, '--ttl', '30d'];
    return execFileSync(process.execPath, [...cli, ...args], { encoding: 'utf8' }).trim();
  };
  return {
    SESSIONLOG_URL: url,
    SESSIONLOG_TOKEN: token('read,write,delegate'),
    SESSIONLOG_ADMIN_TOKEN: token('admin'),
  };
}

try {
  const own = process.env.SESSIONLOG_URL ? {} : await startSessionlog();
  if (!isStopping) start(['dist/server/main.js'], { env: { ...process.env, ...own } });
} catch (error) {
  console.error(error.message);
  await stop(1);
}
