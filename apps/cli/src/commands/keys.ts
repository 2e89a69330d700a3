import { setTimeout as sleep } from 'node:timers/promises';
import { retireKey, rotateKeyring, type Keyring } from '#auth';
import { writeJsonFile } from '../data-dir/json-file';
import { ensureKeysFile, hasInlineKeys, keysFile, readKeyring } from '../data-dir/keys';
import { withLock } from '../data-dir/lock';
import { printProgress, printResult, type GlobalOptions } from '../output';

/** Time for running services to notice a change of the file, and for `up` to issue its token again. */
const TAKES_EFFECT_MS = 1_000;

export async function createKeys(options: GlobalOptions): Promise<void> {
  const file = editableFile(options);
  const created = await withLock(`${file}.lock`, () => ensureKeysFile(file));
  printProgress(created ? `Created ${file}` : `${file} exists, and stays as it is`);
  await listKeys(options);
}

export async function listKeys(options: GlobalOptions): Promise<void> {
  const keyring = await readKeyring(options.dataDir);
  const keys = (['signing', 'binding'] as const).flatMap((purpose) =>
    keyring[purpose].map(({ kid }, index) => ({ kid, purpose, active: index === 0 })),
  );
  printResult(options, { keys }, keys.map(({ kid, active }) => `${kid}\t${active ? 'active' : 'old'}`).join('\n'));
}

export function rotateKeys(options: GlobalOptions): Promise<void> {
  return changeKeys(options, (keyring) => Promise.resolve(rotateKeyring(keyring)));
}

export function retire(kid: string, options: GlobalOptions): Promise<void> {
  return changeKeys(options, async (keyring) => {
    const remaining = retireKey(keyring, kid);
    if (keyring.binding.some((key) => key.kid === kid))
      await (await import('./reseal.js')).resealBindings(options.dataDir, keyring);
    return remaining;
  });
}

async function changeKeys(options: GlobalOptions, change: (keyring: Keyring) => Promise<Keyring>): Promise<void> {
  const file = editableFile(options);
  await readKeyring(options.dataDir);
  await withLock(`${file}.lock`, async () => {
    await writeJsonFile(file, await change(await readKeyring(options.dataDir)));
    await sleep(TAKES_EFFECT_MS);
  });
  await listKeys(options);
}

function editableFile({ dataDir }: GlobalOptions): string {
  if (!hasInlineKeys()) return keysFile(dataDir);
  throw new Error(
    'Keys in SESSIONLOG_KEYS cannot be changed. Put them in a file, and set SESSIONLOG_KEYS_FILE instead.',
  );
}
