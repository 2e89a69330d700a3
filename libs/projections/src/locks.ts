import { setTimeout as sleep } from 'node:timers/promises';
import { Client, type ClientBase } from 'pg';
import { CONNECT_TIMEOUT_MS, numericBigints } from './connection';

export const LOCK_SPACE = 0x73_6c_6f_67;
/** Advisory locks. The projector of shard N holds N. */
export const locks = { migration: -1, sweep: -2, disposal: -3, audit: -4 } as const;

export interface LockOptions {
  readonly wait: boolean | AbortSignal;
  readonly heartbeat?: boolean;
}

export type LockedWork<T> = (client: ClientBase, lost: AbortSignal) => Promise<T>;

const LOCKED_QUERY_TIMEOUT_MS = 60_000;
/** Postgres ends the connection of a lock's holder that is silent for this long, so that a standby can take over. */
const SILENT_HOLDER_MS = 10_000;
const STANDBY_POLL_MS = 250;

/**
 * Runs `work` with a connection that holds an advisory lock, which goes when the process does. If somebody else
 * holds it: waits its turn, stands by until the signal aborts, or with `wait: false` returns null at once.
 * `lost` aborts if the connection fails. Work that does not use it every few seconds asks for a `heartbeat`.
 */
export async function exclusively<T>(
  url: string,
  lock: number,
  options: LockOptions,
  work: LockedWork<T>,
): Promise<T | null> {
  const lost = new AbortController();
  const client = new Client({
    connectionString: url,
    application_name: 'sessionlog',
    types: numericBigints,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: LOCKED_QUERY_TIMEOUT_MS,
  }).on('error', (error) => lost.abort(error));
  let heartbeat: NodeJS.Timeout | undefined;
  try {
    await client.connect();
    await client.query(`
      SET jit = off; SET idle_session_timeout = ${SILENT_HOLDER_MS};
      SET idle_in_transaction_session_timeout = ${SILENT_HOLDER_MS}`);
    if (!(await takeLock(client, lock, options.wait))) return null;

    let beating = false;
    heartbeat = setInterval(() => {
      if (beating || !options.heartbeat) return;
      beating = true;
      client.query('').then(
        () => (beating = false),
        (error: unknown) => lost.abort(error),
      );
    }, SILENT_HOLDER_MS / 4);
    return await work(client, lost.signal);
  } finally {
    clearInterval(heartbeat);
    await client.end();
  }
}

async function takeLock(client: Client, lock: number, wait: boolean | AbortSignal): Promise<boolean> {
  const take = wait === true ? 'true AS held FROM pg_advisory_lock($1, $2)' : 'pg_try_advisory_lock($1, $2) AS held';
  for (;;) {
    const { rows } = await client.query<{ held: boolean }>(`SELECT ${take}`, [LOCK_SPACE, lock]);
    if (rows[0]?.held) return true;
    if (typeof wait === 'boolean' || wait.aborted) return false;
    await sleep(STANDBY_POLL_MS);
  }
}
