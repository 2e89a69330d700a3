import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Key, type Keyring, parseKeyring } from '#auth';
import { BlobStore, Reindexing } from '#blobs';
import { BrokerSettings, Bus, Shards } from '#broker';
import { isBeyondMending } from '#log';
import { Database, hasSessions, holding, Pairing, pausingDeletions } from '#projections';
import {
  BlobVerification,
  checkDump,
  clearForRestore,
  type Dump,
  dumpBlobs,
  dumpLog,
  loadDump,
  Rebuild,
  Repair,
} from '#recovery';
import { readJsonFile, writeJsonFile } from '../data-dir/json-file';
import { ensureKeysFile, hasInlineKeys, keysFile, readKeyring } from '../data-dir/keys';
import { layoutOf } from '../data-dir/layout';
import { readSecrets, type Secrets } from '../data-dir/secrets';
import type { Env } from '../data-dir/services-env';
import { type GlobalOptions, printProgress, printResult } from '../output';
import { type Stores, withConnections, withDeployment, withServers } from './deployment';
import { describe, describeBlob } from './maintenance';
import { withProgress } from './progress';

/** Written last, so that a folder without it is known to be unfinished. Postgres is left out: it is rebuilt. */
interface Manifest extends Dump {
  createdAt: string;
  keys: Keyring;
  natsCallers: Secrets['natsCallers'];
}

const MANIFEST = 'backup.json';
/** Format 1 has the same layout, but only commits that 0.1.0 can read. */
const MANIFEST_FORMAT = 2;

export async function backup(target: string, options: GlobalOptions): Promise<void> {
  const folder = resolve(target);
  if (existsSync(folder) && (await readdir(folder)).length > 0)
    throw new Error(`${folder} is not empty. Name a new folder.`);
  const layout = layoutOf(options.dataDir);

  const manifest = await withDeployment(options.dataDir, async (stores, env) => {
    await mendBeforeBackup(stores.get(Repair));
    const keysBefore = await readKeyring(options.dataDir, env);
    const createdAt = new Date().toISOString();
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const dump = await withProgress((onProgress) =>
      pausingDeletions(stores.get(Database), async () => {
        const { shards, streams } = await dumpLog(stores.get(Bus), stores.get(Shards), folder, onProgress);
        return { shards, streams: [...streams, await dumpBlobs(stores.get(BlobStore), folder, onProgress)] };
      }),
    );
    const { findings } = await withProgress((onProgress) => stores.get(BlobVerification).run(onProgress));
    for (const finding of findings) printProgress(`The backup has no sound copy of a blob. ${describeBlob(finding)}`);
    // Keys may have been rotated or retired meanwhile, and the bindings sealed with either set.
    const keys = merge(await readKeyring(options.dataDir, env), keysBefore);
    const natsCallers = existsSync(layout.secrets) ? (await readSecrets(layout)).natsCallers : [];
    return { createdAt, ...dump, keys, natsCallers } satisfies Manifest;
  });
  await writeJsonFile(join(folder, MANIFEST), { format: MANIFEST_FORMAT, ...manifest });
  printResult(
    options,
    summary(folder, manifest),
    `Backed up to ${folder}. It holds the keys and every payload: keep it secret.`,
  );
}

/** Only the log is copied, so it must first have all that Postgres has. */
async function mendBeforeBackup(repair: Repair): Promise<void> {
  const { findings } = await withProgress((onProgress) => repair.run('suspects', onProgress));
  const unmended = findings.filter(({ kind }) => !isBeyondMending(kind));
  if (unmended.length > 0) {
    throw new Error(
      ['The log is not mended yet, so a backup would lack commits.', ...unmended.map(describe)].join('\n'),
    );
  }
  for (const finding of findings) printProgress(`The backup has only the log's copy of this. ${describe(finding)}`);
}

export async function restore(source: string, options: GlobalOptions): Promise<void> {
  const folder = resolve(source);
  const manifest = await readJsonFile<Manifest>(join(folder, MANIFEST), [1, MANIFEST_FORMAT]);
  if (!manifest) throw new Error(`${folder} is not a finished backup: it has no ${MANIFEST}.`);
  const keys = parseKeyring(JSON.stringify(manifest.keys));
  await checkDump(manifest, folder);

  await withServers(options.dataDir, { create: true }, (env) =>
    withConnections(env, async (stores) => {
      await load(stores, manifest, folder, async () => {
        await restoreKeys(options.dataDir, env, keys);
        await restoreCallers(options.dataDir, manifest);
      });
    }),
  );
  printResult(
    options,
    summary(folder, manifest),
    `Restored the backup of ${manifest.createdAt}. What was erased since then is back.`,
  );
}

async function load(stores: Stores, manifest: Manifest, folder: string, restoreSecrets: () => Promise<void>) {
  const [bus, database, settings] = [stores.get(Bus), stores.get(Database), stores.get(BrokerSettings)];
  if (await hasSessions(database))
    throw new Error('There are sessions here already. Restore into a new --data-dir, or an empty database.');
  if ((settings.shards ?? manifest.shards) !== manifest.shards) {
    throw new Error(`SESSIONLOG_SHARDS is ${settings.shards}, but the backup has ${manifest.shards}.`);
  }
  await stores.get(BlobStore).refuseIfOwned();
  await withProgress(async (onProgress) => {
    // A running projector holds the lock of shard 0.
    const loaded = await holding(database, 0, { wait: false }, async () => {
      await clearForRestore(bus);
      await stores.get(Pairing).unpair();
      await restoreSecrets();
      await loadDump(bus, settings, stores.get(BlobStore), manifest, folder, onProgress);
    });
    if (loaded === null) throw new Error('The services are running. Stop them, then restore.');
    await stores.get(Pairing).join();
    await stores.get(Rebuild).run(onProgress);
    await stores.get(Reindexing).all();
  });
}

async function restoreKeys(dataDir: string, env: Env, restored: Keyring): Promise<void> {
  const file = keysFile(dataDir, env);
  if (!hasInlineKeys(env)) {
    const isNew = await ensureKeysFile(file);
    return writeJsonFile(file, isNew ? restored : merge(restored, await readKeyring(dataDir, env)));
  }
  const given = await readKeyring(dataDir, env);
  if (merge(given, restored).binding.length > given.binding.length) {
    throw new Error(`SESSIONLOG_KEYS lacks binding keys that the backup needs. Set it to "keys" of ${MANIFEST}.`);
  }
}

async function restoreCallers(dataDir: string, { natsCallers }: Manifest): Promise<void> {
  const layout = layoutOf(dataDir);
  if (natsCallers.length === 0 || !existsSync(layout.secrets)) return;
  await writeJsonFile(layout.secrets, { ...(await readSecrets(layout)), natsCallers });
}

/** The first keyring's active keys stay active. */
function merge(first: Keyring, second: Keyring): Keyring {
  const more = (have: readonly Key[], others: readonly Key[]) =>
    others.filter(({ kid }) => !have.some((key) => key.kid === kid));
  return {
    ...first,
    signing: [...first.signing, ...more(first.signing, second.signing)],
    binding: [...first.binding, ...more(first.binding, second.binding)],
  };
}

function summary(folder: string, { createdAt, streams }: Manifest) {
  return { folder, created_at: createdAt, streams: streams.map(({ name, messages }) => ({ name, messages })) };
}
