import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readJsonFile, writeJsonFile } from './json-file';
import type { Layout } from './layout';

/** The passwords of the servers that `up` runs. */
export interface Secrets {
  postgres: string;
  natsServices: string;
  natsCallers: { user: string; pass: string }[];
}

/** The caller that connection.json names. */
export const DEFAULT_CALLER = 'local';

export const newPassword = () => randomBytes(24).toString('hex');

export async function readSecrets(layout: Layout): Promise<Secrets> {
  const secrets = await readJsonFile<Secrets>(layout.secrets);
  if (secrets) return secrets;
  throw new Error(`There is no ${layout.secrets}. "sessionlog up" creates it when it first runs its own servers.`);
}

export async function ensureSecrets(layout: Layout): Promise<Secrets> {
  if (existsSync(layout.secrets)) return readSecrets(layout);
  const secrets = {
    postgres: newPassword(),
    natsServices: newPassword(),
    natsCallers: [{ user: DEFAULT_CALLER, pass: newPassword() }],
  };
  await writeJsonFile(layout.secrets, secrets);
  return secrets;
}
