import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { readJsonFile, writeJsonFile } from './json-file';
import type { Layout } from './layout';

export type Env = Record<string, string | undefined>;

const PER_PROCESS = ['SESSIONLOG_PORT', 'SESSIONLOG_METRICS_PORT', 'SESSIONLOG_URL', 'SESSIONLOG_TOKEN'];

/** Records the settings of a running `up`, so that other commands can join its servers. */
export function writeServicesEnv(layout: Layout, env: Env): Promise<void> {
  const shared = Object.entries(env).filter(([name]) => name.startsWith('SESSIONLOG_') && !PER_PROCESS.includes(name));
  // Those commands may run in other folders.
  const anchored = shared.map(([name, value]) => [
    name,
    name.endsWith('_FILE') && value?.trim() ? resolve(value.trim()) : value,
  ]);
  return writeJsonFile(layout.services, { env: Object.fromEntries(anchored) as Env });
}

export async function readServicesEnv(layout: Layout): Promise<Env | undefined> {
  return (await readJsonFile<{ env: Env }>(layout.services))?.env;
}

export function removeServicesEnv(layout: Layout): Promise<void> {
  return rm(layout.services, { force: true });
}
