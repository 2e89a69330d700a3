import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { generateKeyring, parseKeyring, type Keyring } from '#auth';
import { codeOf, messageOf } from '../output';
import { writeJsonFile } from './json-file';

export function keysFile(dataDir: string, env = process.env): string {
  return resolve(env.SESSIONLOG_KEYS_FILE || join(dataDir, 'keys.json'));
}

export const hasInlineKeys = (env = process.env) => Boolean(env.SESSIONLOG_KEYS) && !env.SESSIONLOG_KEYS_FILE;

/** The keyring that the environment names, or else the data directory's. */
export async function readKeyring(dataDir: string, env = process.env): Promise<Keyring> {
  const file = keysFile(dataDir, env);
  try {
    return parseKeyring(hasInlineKeys(env) ? String(env.SESSIONLOG_KEYS) : await readFile(file, 'utf8'));
  } catch (error) {
    const message =
      codeOf(error) === 'ENOENT'
        ? `There are no keys at ${file}. "sessionlog up" or "sessionlog keys create" makes them.`
        : `Cannot use ${hasInlineKeys(env) ? 'SESSIONLOG_KEYS' : file}: ${messageOf(error)}`;
    throw new Error(message, { cause: error });
  }
}

/** Tells whether it had to create the file. */
export async function ensureKeysFile(file: string): Promise<boolean> {
  if (existsSync(file)) return false;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeJsonFile(file, generateKeyring());
  return true;
}
