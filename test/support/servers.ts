import { execFile } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { writeJsonFile } from '../../apps/cli/src/data-dir/json-file';
import { layoutOf } from '../../apps/cli/src/data-dir/layout';
import { ensureSecrets, readSecrets } from '../../apps/cli/src/data-dir/secrets';
import { obtainNats } from '../../apps/cli/src/programs/nats';
import { debianPackages } from '../../apps/cli/src/programs/sources';
import { ownDataDir, startServers } from '../../apps/cli/src/servers/local-servers';
import { freePort as pickPort } from '../../apps/cli/src/servers/ports';
import { preparePostgres } from '../../apps/cli/src/servers/postgres';
import { warningOfDrift } from '../../libs/broker/src/provisioning/check-server';
import { scratchRoot, tempDir } from './scratch';

// A test takes many ports before any server listens, and random ones would collide. So each worker counts through a
// range of its own, below that of `up`.
let nextPort = 11_000 + (Number(process.env.JEST_WORKER_ID ?? 0) % 36) * 250;
export const freePort = () => pickPort(nextPort++);

const template = () => layoutOf(join(scratchRoot(), 'template'));

export async function createTemplate(): Promise<void> {
  mkdirSync(template().root);
  await preparePostgres(template(), (await ensureSecrets(template())).postgres);
}

/** Creating a Postgres cluster takes seconds, and copying an empty one a fraction of that. */
export async function newDataDir(): Promise<string> {
  const layout = layoutOf(tempDir());
  if (existsSync(template().postgres)) {
    await promisify(execFile)('cp', ['-Rp', template().postgres, layout.postgres]);
    const { postgres } = await readSecrets(template());
    await writeJsonFile(layout.secrets, { ...(await ensureSecrets(layout)), postgres });
  }
  return layout.root;
}

/** Runs a data directory's NATS and Postgres without the services, for as long as `work` takes. */
export async function withServers(dataDir: string, work: (servers) => Promise<unknown>): Promise<void> {
  const servers = await startServers(layoutOf(dataDir), {});
  try {
    await work(servers);
  } finally {
    await servers.stop();
  }
}

/** The nats-server that `up` would run, for tests that bring their own configuration. */
export async function natsServerPath(): Promise<string> {
  return (await obtainNats()).path;
}

async function unpackNatsOfDebian(suite: string): Promise<string[]> {
  const folder = tempDir();
  await debianPackages(suite, async () => ['nats-server']).unpack(folder);
  return [join(folder, 'usr/sbin'), join(folder, 'usr/bin')];
}

/** Has every test of this run use the nats-server of a Debian suite, such as `testing`. */
export async function useNatsOfDebian(suite: string): Promise<void> {
  const folders = await unpackNatsOfDebian(suite);
  process.env.PATH = [...folders, process.env.PATH].join(delimiter);
  const { path, version } = await obtainNats();
  if (!folders.includes(dirname(path)))
    throw new Error(`${path} would be used instead of the nats-server of Debian ${suite}`);
  process.stderr.write(`Testing on nats-server ${version}\n`);
}

let forClusters: Promise<string> | undefined;

/** A nats-server of a version that the manual names for replicas, if one can be had. */
export function clusterServerPath(): Promise<string> {
  return (forClusters ??= obtainNats().then(async ({ path, version }) => {
    const warning = warningOfDrift(version, 3);
    if (!warning || process.env.TEST_NATS_FROM) return path;
    const folders = await unpackNatsOfDebian('testing').catch((error) => {
      process.stderr.write(`Debian testing's nats-server cannot be had: ${error.message}\n${warning}\n`);
      return [];
    });
    return folders.map((folder) => join(folder, 'nats-server')).find(existsSync) ?? path;
  }));
}

/** An empty Postgres alone, which is restarted on the same port if it dies. */
export async function startPostgres() {
  const layout = layoutOf(await newDataDir());
  await ownDataDir(layout);
  const servers = await startServers(layout, { SESSIONLOG_NATS_URL: 'none' });
  return { databaseUrl: servers.databaseUrl, pid: () => servers.postgres?.pid as number, stop: () => servers.stop() };
}
