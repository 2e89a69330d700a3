import { dirname, join } from 'node:path';
import { installCommand } from './install-command';
import { obtain, type Program } from './obtain';
import { run } from './run';
import { condaForge, systemPackages } from './sources';

const OLDEST_MAJOR = 15;

export type Account = { uid: number; gid: number } | undefined;

/** Postgres refuses to run as root. Gives the account to drop to, or undefined if there is no need. */
export async function postgresAccount(): Promise<Account> {
  if (process.getuid?.() !== 0) return undefined;
  for (const user of ['postgres', 'nobody']) {
    const ids = await run('/usr/bin/id', [user]).catch(() => '');
    const match = /uid=(\d+).*? gid=(\d+)/.exec(ids);
    if (match) return { uid: Number(match[1]), gid: Number(match[2]) };
  }
  throw new Error('Postgres does not run as root, and this machine has neither a "postgres" nor a "nobody" user');
}

/** `major` is that of the existing data, which no other major version can open. */
export function obtainPostgres(account: Account, major?: number, signal?: AbortSignal): Promise<Program> {
  const accepts = (version: string) => (major ? parseInt(version) === major : parseInt(version) >= OLDEST_MAJOR);
  const debs = systemPackages(async (apt) => {
    const chosen = major ?? /Depends: postgresql-(\d+)/.exec(await apt('apt-cache', 'depends', 'postgresql'))?.[1];
    if (!chosen || !accepts(String(chosen))) throw new Error(`they offer ${chosen ? `Postgres ${chosen}` : 'none'}`);
    const plan = await apt('apt-get', 'install', '--simulate', '--no-install-recommends', `postgresql-${chosen}`);
    // Of what the system lacks, only shared libraries matter. The JIT compiler's are large, and it is switched off.
    const libraries = [...plan.matchAll(/^Inst (lib\S+)/gm)].flatMap(([, name = '']) =>
      /llvm|z3|perl/.test(name) ? [] : [name],
    );
    return [`postgresql-${chosen}`, ...libraries];
  });

  return obtain(
    {
      file: 'postgres',
      description: major ? `Postgres ${major}, which wrote this data` : `Postgres ${OLDEST_MAJOR} or later`,
      usualFolders: [
        '/usr/lib/postgresql/*/bin',
        '/usr/pgsql-*/bin',
        '/usr/libexec/postgresql*',
        '/usr/local/pgsql/bin',
        '/usr/local/opt/postgresql*/bin',
        '/opt/homebrew/opt/postgresql*/bin',
      ],
      async probe(path, env) {
        const options = { ...account, env, cwd: '/', timeout: 30_000 };
        const [server] = await Promise.all([
          run(path, ['--version'], options),
          run(join(dirname(path), 'initdb'), ['--version'], options),
        ]);
        return /\(PostgreSQL\) (\d+(?:\.\d+)?)/.exec(server)?.[1] ?? '0';
      },
      accepts,
      prefers: accepts,
      sources: [debs, condaForge(major ? `postgresql=${major}` : `postgresql>=${OLDEST_MAJOR}`)],
      installCommand: installCommand({
        brew: `postgresql@${major ?? 17}`,
        apt: major ? `postgresql-${major}` : 'postgresql',
        dnf: 'postgresql-server',
        apk: `postgresql${major ?? ''}`,
        pacman: 'postgresql',
        conda: major ? `postgresql=${major}` : 'postgresql',
      }),
    },
    signal,
  );
}
