import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { tempDir } from './scratch';

const ROOT = join(__dirname, '../..');
const run = promisify(execFile);

/** The commit of each release. */
export const RELEASES = { '0.1.0': '6944831' };

export const hasCommit = (commit: string) =>
  spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: ROOT }).status === 0;

/** Builds a release from its own sources, with its own dependencies. */
export async function buildRelease(commit: string): Promise<{ cli: string; sdk: string }> {
  const folder = tempDir();
  const archive = join(tempDir(), 'release.tar');
  await run('git', ['archive', '--output', archive, commit], { cwd: ROOT });
  await run('tar', ['-xf', archive, '-C', folder]);
  // Its lock file fixes every version, so what npm has cached needs no second look at the registry.
  const env = { ...process.env, npm_config_prefer_offline: 'true' };
  await run(process.execPath, ['scripts/setup.mjs'], { cwd: folder, env, maxBuffer: 2 ** 26 });
  return { cli: join(folder, 'dist/apps/cli/src/main.js'), sdk: join(folder, 'libs/client/dist/cjs/index.js') };
}
