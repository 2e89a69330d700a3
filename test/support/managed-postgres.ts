import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { appendFileSync, chownSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { layoutOf } from '../../apps/cli/src/data-dir/layout';
import { preparePostgres } from '../../apps/cli/src/servers/postgres';
import { Member } from '../faults/harness/member';
import { sql } from './api';
import { tempDir } from './scratch';
import { freePort, newDataDir } from './servers';

// Postgres as a company has it: an administrator's server, with TLS, other users, and perhaps a pooler.

/** The `bin` folder of a Postgres 16 or later. On `PATH`, every other test would use it too. */
export const NEWER_POSTGRES = process.env.TEST_NEWER_POSTGRES;
const WITH_SBIN = { PATH: `${process.env.PATH}${delimiter}/usr/sbin` };
export const hasPgBouncer = !spawnSync('pgbouncer', ['--version'], { env: WITH_SBIN }).error;

function needed(present: unknown, missing: string) {
  if (present) return;
  if (process.env.CI === 'true') throw new Error(missing);
  process.stderr.write(`Skipping some tests of Postgres: ${missing}\n`);
}
needed(NEWER_POSTGRES, 'TEST_NEWER_POSTGRES does not name the bin folder of a Postgres 16 or later.');
needed(hasPgBouncer, '"pgbouncer" is not installed.');

const PASSWORD = 'only-for-tests';

/** Writes `NAME.crt` and `NAME.key`, and gives the former's path. Without `signedBy` it is an authority. */
export function newCertificate(folder: string, name: string, signedBy?: string): string {
  const path = join(folder, name);
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${path}.key`];
  const signing = signedBy ? ['-CA', signedBy, '-CAkey', signedBy.replace(/crt$/, 'key')] : [];
  const subject = ['-subj', `/CN=${name}`, '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', ['req', '-x509', ...key, ...signing, ...subject, '-out', `${path}.crt`], { stdio: 'pipe' });
  return `${path}.crt`;
}

async function prepare(bin?: string) {
  const [layout, before] = [layoutOf(bin ? tempDir() : await newDataDir()), process.env];
  if (bin) process.env = { ...before, SESSIONLOG_SERVER_PATH: bin };
  const server = await preparePostgres(layout, PASSWORD).finally(() => (process.env = before));
  return { server, store: layout.postgres };
}

/** Its certificate is for 127.0.0.1 alone. The user `certified` needs one of the same authority. */
export async function startManagedPostgres(bin?: string) {
  const [{ server, store }, port] = await Promise.all([prepare(bin), freePort()]);
  const ca = newCertificate(store, 'authority');
  newCertificate(store, 'server', ca);
  appendFileSync(join(store, 'postgresql.conf'), "ssl = on\nssl_ca_file = 'authority.crt'\nfsync = off\n");
  const rules = ['host all postgres all trust', 'hostssl all certified all cert', 'host all all all scram-sha-256'];
  writeFileSync(join(store, 'pg_hba.conf'), `${rules.join('\n')}\n`);
  const { uid, gid } = statSync(store);
  for (const file of readdirSync(store)) chownSync(join(store, file), uid, gid);

  const member = new Member({
    name: 'postgres',
    role: 'postgres',
    logFile: join(tempDir(), 'postgres.log'),
    launch: (log) => server.launch(port, log),
    isReady: (pid) => server.isReady(port, pid),
  });
  await member.start();

  const as = (user: string, database: string) => ({
    databaseUrl: `postgres://${encodeURIComponent(user)}:${PASSWORD}@127.0.0.1:${port}/${database}`,
  });
  const admin = (statement: string, database = 'sessionlog') => sql(as('postgres', database), statement);
  const addUser = (user: string, rights = '') => admin(`CREATE ROLE "${user}" LOGIN ${rights} PASSWORD '${PASSWORD}'`);
  await admin(`ALTER ROLE sessionlog PASSWORD '${PASSWORD}'`);
  return {
    port,
    ca,
    as,
    admin,
    addUser,
    /** A database, and a user of the same name who owns it. */
    async addOwner(name: string, rights = 'CREATEROLE') {
      await addUser(name, rights);
      await admin(`CREATE DATABASE ${name} OWNER ${name}`);
      return as(name, name);
    },
    stop: () => member.stop(),
  };
}

export type ManagedPostgres = Awaited<ReturnType<typeof startManagedPostgres>>;

/** PgBouncer before one database, with its defaults but for `settings`. */
export async function startPgBouncer({ databaseUrl }: { databaseUrl: string }, settings: Record<string, unknown>) {
  const [folder, port, target] = [tempDir(), await freePort(), new URL(databaseUrl)];
  const [config, logFile] = [join(folder, 'pgbouncer.ini'), join(folder, 'pgbouncer.log')];
  const own = { listen_addr: '127.0.0.1', listen_port: port, unix_socket_dir: '', auth_type: 'any', ...settings };
  const lines = [
    '[databases]',
    `* = host=127.0.0.1 port=${target.port} user=${target.username} password=${target.password}`,
    '[pgbouncer]',
    ...Object.entries(own).map(([name, value]) => `${name} = ${value}`),
  ];
  writeFileSync(config, `${lines.join('\n')}\n`);
  const user = process.getuid() === 0 ? ['--user', 'nobody'] : [];
  const member = new Member({
    name: 'pgbouncer',
    role: 'pgbouncer',
    logFile,
    launch: (log) => spawn('pgbouncer', [...user, config], { env: WITH_SBIN, stdio: ['ignore', log, log] }),
    isReady: async () => member.output().includes('process up'),
  });
  await member.start();
  return { databaseUrl: Object.assign(target, { port }).href, stop: () => member.kill() };
}
