import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect, type NatsConnection } from 'nats';
import { Client } from 'pg';
import { ownerAddress, sessionHashOf } from '#domain';
import { sql } from './api';
import type { Stack } from './stack';

// Looks past the API, at what the servers really hold.

const LOCK_SPACE = 0x73_6c_6f_67;
const LOCKS = { sweep: -2, disposal: -3 };

export async function withNats<T>(stack: Stack, use: (connection: NatsConnection) => Promise<T>): Promise<T> {
  const { host, username, password } = new URL(stack.natsUrl);
  const connection = await connect({ servers: host, user: username, pass: decodeURIComponent(password) });
  return use(connection).finally(() => connection.close());
}

/** How many commits of one session the log and Postgres each have. */
export async function storedCommits(stack: Stack, tenant: string, ref: string, principal = 'alice') {
  const { tenantHash, ownerHash } = ownerAddress(tenant, principal);
  const sessionHash = sessionHashOf({ tenant, principal, ref });
  const subject = `sessionlog.log.0.${tenantHash}.${ownerHash}.${sessionHash}`;
  const { state } = await withNats(stack, async (connection) =>
    (await connection.jetstreamManager()).streams.info('SESSIONLOG_LOG_0', { subjects_filter: subject }),
  );
  const rows = await sql(stack, 'SELECT FROM commits WHERE session_hash = $1', [sessionHash]);
  return { log: state.subjects?.[subject] ?? 0, postgres: rows.length };
}

export async function filesHolding(directory: string, marker: string): Promise<string[]> {
  const found: string[] = [];
  for (const entry of await readdir(directory, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const path = join(entry.parentPath, entry.name);
    const bytes = await readFile(path).catch((error) => (error.code === 'ENOENT' ? null : Promise.reject(error)));
    if (bytes?.includes(marker)) found.push(path);
  }
  return found;
}

/** In any column. A row shows its `bytea` columns in hex. */
export async function tablesHolding(stack: Stack, marker: string): Promise<string[]> {
  const tables = await sql(stack, 'SELECT tablename FROM pg_tables WHERE schemaname = current_schema()');
  const searches = tables.map(
    ({ tablename }) =>
      `(SELECT '${tablename}' AS name FROM ${tablename} t WHERE strpos(t::text, $1) + strpos(t::text, $2) > 0 LIMIT 1)`,
  );
  const rows = await sql(stack, searches.join(' UNION ALL '), [marker, Buffer.from(marker).toString('hex')]);
  return rows.map(({ name }) => name).sort();
}

/** Keeps what `statement` locks until `work` is over. */
export async function whileLocked<T>(stack: Stack, statement: string, work: () => Promise<T>): Promise<T> {
  const client = new Client(stack.databaseUrl).on('error', () => undefined);
  await client.connect();
  try {
    await client.query(statement);
    return await work();
  } finally {
    await client.end();
  }
}

/** Plays another copy of the retention service that has the turn. It holds up every tenant: use a private stack. */
export function without<T>(job: keyof typeof LOCKS, stack: Stack, work: () => Promise<T>): Promise<T> {
  return whileLocked(stack, `SELECT pg_advisory_lock(${LOCK_SPACE}, ${LOCKS[job]})`, work);
}
