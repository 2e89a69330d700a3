import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readJsonFile, writeJsonFile } from './json-file';

/** How to reach a running `up`. */
export interface Connection {
  url: string;
  /** For tenant `local` and principal `me`, with every scope. */
  token: string;
  /** One caller's user. With a NATS server that `up` did not start, only `servers` is known. */
  nats: { servers: string[]; user?: string; pass?: string; inboxPrefix?: string };
  /** Null for a server that `up` did not start. */
  pids: { up: number; nats: number | null; postgres: number | null };
}

const connectionFile = (dataDir: string) => join(dataDir, 'connection.json');

/** Gives undefined unless an `up` has become ready in this directory. One that was killed leaves its file behind. */
export function findConnection(dataDir: string): Promise<Connection | undefined> {
  return readJsonFile<Connection>(connectionFile(dataDir));
}

/** The URL that the environment names, or else that of the directory's `up`. */
export async function findUrl(dataDir: string): Promise<string> {
  const given = process.env.SESSIONLOG_URL?.trim();
  if (given && !/^https?:\/\/[^/]/i.test(given)) throw new Error('SESSIONLOG_URL must start with http:// or https://');
  const url = given?.replace(/\/+$/, '') || (await findConnection(dataDir))?.url;
  if (url) return url;
  throw new Error(
    `Nothing is running in ${dataDir}. Start it with "sessionlog up", name another --data-dir, ` +
      'or set SESSIONLOG_URL and SESSIONLOG_TOKEN.',
  );
}

export function writeConnection(dataDir: string, connection: Connection): Promise<void> {
  return writeJsonFile(connectionFile(dataDir), connection);
}

export function removeConnection(dataDir: string): Promise<void> {
  return rm(connectionFile(dataDir), { force: true });
}
