// Makes the environments of libs/python/environments: from conda-forge with micromamba, or else with venv and pip.
import { execFile, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

export const PACKAGE = join(import.meta.dirname, '../libs/python');
export const DEFINITIONS = join(PACKAGE, 'environments');

const FOLDER = resolve(process.env.TEST_PYTHON_ENVIRONMENTS ?? join(PACKAGE, '../../node_modules/.cache/python'));
const run = (program, args) => promisify(execFile)(program, args, { maxBuffer: Infinity });

export const hasMicromamba = () => spawnSync('micromamba', ['--version']).status === 0;

/** Gives the environment's folder. It is made anew only if its definition has changed. */
export async function prepare(name, installer) {
  const file = join(DEFINITIONS, `${name}.yml`);
  const definition = readFileSync(file, 'utf8');
  const prefix = join(FOLDER, installer, name);
  const stamp = join(prefix, '.definition');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === definition) return prefix;

  console.error(`Making the environment "${name}" with ${installer}...`);
  rmSync(prefix, { recursive: true, force: true });
  if (installer === 'pip') {
    await run(process.env.PYTHON ?? 'python3', ['-m', 'venv', prefix]);
    await run(join(prefix, 'bin/python'), ['-m', 'pip', 'install', '--quiet', ...requirementsOf(definition)]);
  } else {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await run('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, '--file', file]);
  }
  writeFileSync(stamp, definition);
  return prefix;
}

/** The packages have the same names on both sides. A venv has the Python that made it. */
function requirementsOf(definition) {
  const listed = [...definition.split('dependencies:')[1].matchAll(/^\s*- (\S+)/gm)].map(([, spec]) => spec);
  return listed.filter((spec) => !/^python\b(?!-)/.test(spec)).map((spec) => spec.replace(/(?<=\w)=(\d.*)/, '==$1.*'));
}
