// Makes a fresh clone ready to run: installs dependencies and builds, each only if needed. It runs before any
// dependency exists, so it uses Node alone. With --no-install it only builds.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const BUILD_STAMP = 'dist/.sources';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) fail(`sessionlog needs Node 20.19 or later, not ${process.version}.`);

if (!process.argv.includes('--no-install') && !isInstalled()) {
  npm('Installing dependencies', ['ci', '--include=dev', '--no-audit', '--no-fund']);
}

const sources = fingerprint(['apps', 'libs', 'scripts', 'package.json', 'package-lock.json', '.swcrc']);
if (!existsSync(BUILD_STAMP) || readFileSync(BUILD_STAMP, 'utf8') !== sources) {
  npm('Building', ['run', '--silent', 'build']);
  writeFileSync(BUILD_STAMP, sources);
}

/** npm records what it installed, last of all, in node_modules/.package-lock.json. */
function isInstalled() {
  if (!existsSync('node_modules/.package-lock.json')) return false;
  const packagesOf = (file) => JSON.parse(readFileSync(file, 'utf8')).packages;
  const installed = packagesOf('node_modules/.package-lock.json');
  return Object.entries(packagesOf('package-lock.json')).every(
    ([path, { version, optional, devOptional }]) =>
      path === '' || optional || devOptional || installed[path]?.version === version,
  );
}

function fingerprint(paths) {
  const hash = createHash('sha256');
  const visit = (path) => {
    const stats = statSync(path);
    if (stats.isFile()) return hash.update(`${path} ${stats.size} ${stats.mtimeMs}\n`);
    for (const name of readdirSync(path).sort()) {
      if (!/^(\.|dist$|node_modules$|python$)|\.spec\.tsx?$/.test(name)) visit(join(path, name));
    }
  };
  paths.forEach(visit);
  return hash.digest('hex');
}

/** Standard output stays free for the command that follows. */
function npm(step, args) {
  console.error(`${step}...`);
  const { status, error } = spawnSync('npm', args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) fail(`${step} failed${error ? `: ${error.message}` : '.'}`);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
