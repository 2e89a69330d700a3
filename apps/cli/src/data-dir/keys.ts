import { type Keyring } from '#auth';
import { join, resolve } from 'node:path';
import { readJsonFile } from './json-file';

export function keysFile(dataDir: string, env = process.env): string {
  return resolve(env.SESSIONLOG_KEYS_FILE || join(dataDir, 'keys.json'));
}

/** The keyring that the environment names, or else the data directory's. */
export async function readKeyring(dataDir: string, env = process.env): Promise<Keyring> {
  if (env.SESSIONLOG_KEYS) return JSON.parse(env.SESSIONLOG_KEYS) as Keyring;
  const keyring = await readJsonFile<Keyring>(keysFile(dataDir, env));
  if (keyring) return keyring;
  throw new Error(`There are no keys at ${keysFile(dataDir, env)}. "sessionlog up" creates them at its first start.`);
}
