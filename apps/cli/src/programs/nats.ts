import { installCommand } from './install-command';
import { compareVersions, obtain, type Program } from './obtain';
import { run } from './run';
import { condaForge, debian13Packages, systemPackages } from './sources';

const NAME = 'nats-server';
const OLDEST = '2.9.10';
/** The first that was seen to replicate safely. */
const PREFERRED = '2.10.27';

export function obtainNats(signal?: AbortSignal): Promise<Program> {
  const packages = () => Promise.resolve([NAME]);
  return obtain(
    {
      file: NAME,
      description: `${NAME} ${OLDEST} or later`,
      usualFolders: ['/usr/sbin', '/usr/local/sbin', '/usr/local/bin', '/opt/homebrew/bin'],
      async probe(path, env) {
        return /v(\d+\.\d+\.\d+)/.exec(await run(path, ['--version'], { env, timeout: 30_000 }))?.[1] ?? '0';
      },
      accepts: (version) => compareVersions(version, OLDEST) >= 0,
      prefers: (version) => compareVersions(version, PREFERRED) >= 0,
      sources: [debian13Packages(packages), condaForge(`${NAME}>=${PREFERRED}`), systemPackages(packages)],
      installCommand: installCommand({ brew: NAME, apt: NAME, dnf: NAME, apk: NAME, pacman: NAME, conda: NAME }),
    },
    signal,
  );
}
