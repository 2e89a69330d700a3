import { spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync, rmSync } from 'node:fs';
import { chmod, lchown, mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Layout } from '../data-dir/layout';
import { identify } from '../data-dir/process-identity';
import { printProgress } from '../output';
import type { Program } from '../programs/obtain';
import { obtainPostgres, postgresAccount, type Account } from '../programs/postgres';
import { run } from '../programs/run';
import { LOOPBACK } from './ports';
import type { ServerSpec } from './supervised-server';

export const DATABASE = 'sessionlog';

const SETTINGS = [
  `listen_addresses=${LOOPBACK}`,
  // A socket's path may have only about a hundred bytes.
  'unix_socket_directories=',
  'max_connections=300',
  'jit=off',
  // A failed statement's text and details can quote payloads.
  'log_min_error_statement=panic',
  'log_error_verbosity=terse',
  'log_checkpoints=off',
];

export async function preparePostgres(layout: Layout, password: string, signal?: AbortSignal): Promise<ServerSpec> {
  const account = await postgresAccount();
  const versionFile = join(layout.postgres, 'PG_VERSION');
  const major = existsSync(versionFile) ? Number(await readFile(versionFile, 'utf8')) : undefined;
  const program = await obtainPostgres(account, major, signal);
  if (major) await handOver(layout.postgres, account);
  else await createCluster(layout.postgres, program, account, password, signal);

  const pidFile = join(layout.postgres, 'postmaster.pid');
  return {
    name: 'postgres',
    launch(port, logFd, formerPid) {
      // Postgres goes by the id alone, and so takes an unreaped predecessor, or whoever has its id now, for a live one.
      const locker = existsSync(pidFile) ? parseInt(readFileSync(pidFile, 'utf8')) : undefined;
      if (locker !== undefined && (locker === formerPid || !identify(locker))) rmSync(pidFile);
      const folder = openFolder(layout.postgres, account);
      const args = ['-D', folder.path, '-p', String(port), ...SETTINGS.flatMap((setting) => ['-c', setting])];
      try {
        return spawn(program.path, args, {
          ...account,
          cwd: '/',
          env: program.env,
          detached: true,
          stdio: ['ignore', logFd, logFd, folder.fd],
        });
      } finally {
        closeSync(folder.fd);
      }
    },
    async isReady(_port, pid) {
      const lines = (await readFile(pidFile, 'utf8').catch(() => '')).split('\n');
      return Number(lines[0]) === pid && lines[7]?.trim() === 'ready';
    },
  };
}

/**
 * The account that root drops to may be barred from the folders above the data, such as /root. An inherited descriptor
 * leads it straight to the data, and nobody's permissions have to be widened.
 */
function openFolder(folder: string, account: Account): { fd: number; path: string } {
  return { fd: openSync(folder, 'r'), path: account && existsSync('/proc/self/fd') ? '/proc/self/fd/3/.' : folder };
}

/** Postgres insists on a folder that is its own and private, which a copied one is not. */
async function handOver(folder: string, account: Account): Promise<void> {
  await chmod(folder, 0o700);
  if (!account || (await stat(folder)).uid === account.uid) return;
  for (const entry of [...(await readdir(folder, { recursive: true })), '.']) {
    await lchown(join(folder, entry), account.uid, account.gid);
  }
}

/** Works in a draft folder, so that an interrupted first start leaves nothing that looks like a database. */
async function createCluster(
  target: string,
  program: Program,
  account: Account,
  password: string,
  signal?: AbortSignal,
) {
  printProgress(`Creating a Postgres ${program.version} database in ${target}`);
  const draft = `${target}.new`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft);
  await handOver(draft, account);

  const { fd, path } = openFolder(draft, account);
  const options = { ...account, cwd: '/', env: program.env, inherit: [fd], signal };
  const initdb = join(dirname(program.path), 'initdb');
  try {
    const flags = ['--username=postgres', '--auth=reject', '--encoding=UTF8', '--locale=C', '--no-sync'];
    await run(initdb, ['-D', path, ...flags], options);
    await run(program.path, ['--single', '-F', '-D', path, '-c', 'exit_on_error=on', 'template1'], {
      ...options,
      // Renaming the default database spares copying one. The superuser has no password, and so cannot log in.
      input:
        `CREATE ROLE ${DATABASE} LOGIN CREATEROLE PASSWORD '${password}'\n` +
        `ALTER DATABASE postgres RENAME TO ${DATABASE}\n` +
        `ALTER DATABASE ${DATABASE} OWNER TO ${DATABASE}\n`,
    });
    await writeFile(join(draft, 'pg_hba.conf'), `host all all ${LOOPBACK}/32 scram-sha-256\n`);
    await run(initdb, ['-D', path, '--sync-only'], options);
  } finally {
    closeSync(fd);
  }
  await rename(draft, target);
}
