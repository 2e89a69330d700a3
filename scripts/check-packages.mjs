// Installs sessionlog as a user would, into empty folders, and uses it: from its tarballs, and from a git URL.
// The git install takes the last commit, not the working tree.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { deadLinks } from '../test/packages/dead-links.cjs';

const root = join(import.meta.dirname, '..');
const scratch = mkdtempSync(join(tmpdir(), 'sessionlog-packages-'));
// Under root, Postgres runs as another user, who has to reach the data directory.
chmodSync(scratch, 0o755);

// Neither this repository's npm settings nor a developer's own deployment may leak into the new projects.
const isOurs = (name) => /^(npm_(package|lifecycle|config_local)|SESSIONLOG_(?!CACHE_DIR|.*SERVER_PATH))/.test(name);
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOurs(name)));

function run(cwd, command, ...args) {
  return execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}

/** At low priority, because CI runs this script beside the tests. */
const npm = (cwd, ...args) => run(cwd, 'nice', 'npm', ...args);

function pack(folder, expected) {
  const [{ filename, files }] = JSON.parse(npm(folder, 'pack', '--json', '--pack-destination', scratch));
  const paths = files.map(({ path }) => path);
  assert.deepEqual(
    expected.filter((path) => !paths.includes(path)),
    [],
    `missing from ${filename}`,
  );
  assert.deepEqual(
    paths.filter((path) => /\.spec\.|^(?!.*examples\/).*(?<!\.d)\.tsx?$|\.sessionlog|\.env$|node_modules/.test(path)),
    [],
    `stray in ${filename}`,
  );
  return join(scratch, filename);
}

function install(name, source) {
  console.log(`Installing ${name}`);
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  npm(project, 'install', '--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error', source);
  return project;
}

function checkManual(project, name) {
  const folder = join(project, 'node_modules', name);
  const pages = readdirSync(folder, { recursive: true }).filter((path) => /^(?!node_modules).*\.md$/.test(path));
  assert.ok(
    pages.some((path) => path.endsWith('docs/sdk.md')),
    `${name} has no manual`,
  );
  assert.deepEqual(deadLinks(pages.map((path) => join(folder, path))), []);
}

function checkSdk(project, name, { url, token }) {
  const source = readFileSync(join(root, 'test/packages/consumer.ts'), 'utf8')
    .replace("'PACKAGE'", `'${name}'`)
    .replace("'URL'", `'${url}'`)
    .replace("'TOKEN'", `'${token}'`);
  for (const file of ['consumer.mts', 'consumer.cts']) writeFileSync(join(project, file), source);
  const compilerOptions = { module: 'Node16', target: 'ES2022', strict: true, types: [] };
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  execFileSync(join(root, 'node_modules/.bin/tsc'), { cwd: project, stdio: 'inherit' });
  for (const file of ['consumer.mjs', 'consumer.cjs'])
    assert.equal(run(project, 'node', file), '1.10 then a conflict at 1\n');
}

async function checkServer(project, meanwhile = () => {}) {
  checkManual(project, 'sessionlog');
  const cli = (...args) => run(project, 'npx', '--no', 'sessionlog', ...args);
  const connectionFile = join(project, '.sessionlog/connection.json');
  const options = { cwd: project, env, stdio: ['ignore', 'ignore', 'inherit'], detached: true };
  const up = spawn('npx', ['--no', 'sessionlog', 'up', '--port', '0'], options);
  const exited = once(up, 'exit');
  let connection;
  try {
    for (const deadline = Date.now() + 300_000; !existsSync(connectionFile); await sleep(100)) {
      assert.ok(up.exitCode === null && Date.now() < deadline, '"sessionlog up" did not become ready');
    }
    connection = JSON.parse(readFileSync(connectionFile, 'utf8'));

    const transcript = '{"role":"user", "n":2512292042121000001}\n{"role":"assistant"}\n';
    writeFileSync(join(project, 'chat.jsonl'), transcript);
    cli('import', 'chat.jsonl');
    assert.equal(cli('export', 'chat'), transcript);
    for (const path of ['/admin', '/docs']) assert.equal((await fetch(connection.url + path)).status, 200, path);

    checkSdk(project, 'sessionlog/client', connection);
    run(project, 'node', '-e', "require('sessionlog/client/nest'); import('sessionlog/client/nest')");
    meanwhile(connection);
  } finally {
    // npx waits for `up` to stop its servers. Before `up` has told its pid, the whole group is ended.
    if (up.exitCode === null) process.kill(connection?.pids.up ?? -up.pid, 'SIGTERM');
    await exited;
  }
}

try {
  const server = pack(root, ['LICENSE', 'dist/apps/cli/src/main.js', 'dist/apps/dashboard/index.html']);
  const sdk = pack(join(root, 'libs/client'), ['LICENSE', 'README.md', 'dist/esm/index.js', 'dist/cjs/index.d.ts']);

  const sdkOnly = install('sdk-tarball', sdk);
  checkManual(sdkOnly, '@sessionlog/client');
  const installed = readdirSync(join(sdkOnly, 'node_modules')).filter((name) => !name.startsWith('.'));
  assert.deepEqual(
    installed,
    ['@noble', '@sessionlog', 'eventsource-parser', 'lru-cache'],
    'the SDK brings no server or framework along',
  );

  await checkServer(install('server-tarball', server), (connection) =>
    checkSdk(sdkOnly, '@sessionlog/client', connection),
  );
  await checkServer(install('git-url', `git+${pathToFileURL(root)}#${run(root, 'git', 'rev-parse', 'HEAD').trim()}`));
  console.log('The packages install and work.');
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
