import { rm } from 'node:fs/promises';
import { readJsonFile, writeJsonFile } from './json-file';
import type { Layout } from './layout';

export type Env = Record<string, string | undefined>;

const PER_PROCESS = ['SESSIONLOG_PORT', 'SESSIONLOG_METRICS_PORT', 'SESSIONLOG_URL', 'SESSIONLOG_TOKEN'];

/** Records the settings of a running `up`, so that other commands can join its servers. */
export function writeServicesEnv(layout: Layout, env: Env): Promise<void> {
  const shared = Object.entries(env).filter(([name]) => name.startsWith('SESSIONLOG_') && !PER_PROCESS.includes(name));
  return writeJsonFile(layout.services, { env: Object.fromEntries(shared) });
}

export async function readServicesEnv(layout: Layout): Promise<Env | undefined> {
  return (await readJsonFile<{ env: Env }>(layout.services))?.env;
}

export function removeServicesEnv(layout: Layout): Promise<void> {
  return rm(layout.services, { force: true });
}
