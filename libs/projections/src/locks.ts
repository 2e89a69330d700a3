import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, type ClientBase, DatabaseError } from 'pg';
import { APPLICATION_NAME, type Connector, hangUp } from './connection';

export const LOCK_SPACE = 0x73_6c_6f_67;
/** Advisory locks. The owner of shard N holds N. Plugged-in projectors have those above: see `lockOf`. */
export const locks = { migration: -1, sweep: -2, deletion: -3, audit: -4, search: -10 } as const;

export interface LockOptions {
  readonly wait: boolean | AbortSignal;
  readonly heartbeat?: boolean;
}

export type LockedWork<T> = (client: ClientBase, lost: AbortSignal) => Promise<T>;

export const LOCK_NOT_AVAILABLE = '55P03';
/** Postgres ends the connection of a lock's holder that is silent for this long, so that a standby can take over. */
export const SILENT_HOLDER_MS = 10_000;
const LOCKED_QUERY_TIMEOUT_MS = 60_000;
const STANDBY_POLL_MS = 250;
const QUEUE_FOR_MS = 2000;

const SETTINGS = `
  SET jit = off; SET idle_session_timeout = ${SILENT_HOLDER_MS};
  SET idle_in_transaction_session_timeout = ${SILENT_HOLDER_MS}; SET tcp_user_timeout = ${SILENT_HOLDER_MS};
  SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3`;

// No timeout covers a holder that fell silent in the middle of sending a statement, or of taking its answer.
const END_STUCK_HOLDER = `
  SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'advisory' AND granted AND classid::integer = $1 AND objid::integer = $2
    AND datname = current_database() AND usename = current_user AND application_name = '${APPLICATION_NAME}'
    AND wait_event_type = 'Client' AND state_change < now() - interval '${1.5 * SILENT_HOLDER_MS} milliseconds'`;

/**
 * Runs `work` with a connection that holds an advisory lock, which goes when the process does. If somebody else
 * holds it: waits its turn, stands by until the signal aborts, or with `wait: false` returns null at once.
 * `lost` aborts if the connection fails. Work that does not use it every few seconds asks for a `heartbeat`.
 */
export async function exclusively<T>(
  connector: Connector,
  lock: number,
  options: LockOptions,
  work: LockedWork<T>,
): Promise<T | null> {
  const lost = new AbortController();
  const client = connector.newClient(LOCKED_QUERY_TIMEOUT_MS).on('error', (error) => lost.abort(error));
  let heartbeat: NodeJS.Timeout | undefined;
  try {
    await client.connect();
    await client.query(connector.settings + SETTINGS);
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
    await hangUp(client);
  }
}

async function takeLock(client: Client, lock: number, wait: boolean | AbortSignal): Promise<boolean> {
  for (let turn = 0; ; turn++) {
    if (await (wait === true ? queueFor(client, lock) : tryFor(client, lock))) return true;
    const everyFewSeconds = wait === true || turn % (QUEUE_FOR_MS / STANDBY_POLL_MS) === 0;
    if (everyFewSeconds) await client.query(END_STUCK_HOLDER, [LOCK_SPACE, lock]);
    if (wait === true) continue;
    if (wait === false || wait.aborted) return false;
    await sleep(STANDBY_POLL_MS);
  }
}

async function tryFor(client: Client, lock: number): Promise<boolean> {
  const { rows } = await client.query<{ held: boolean }>('SELECT pg_try_advisory_lock($1, $2) AS held', [
    LOCK_SPACE,
    lock,
  ]);
  return rows[0]?.held ?? false;
}

/** Only by queueing does one get a lock that its holder takes again at once. */
async function queueFor(client: Client, lock: number): Promise<boolean> {
  try {
    await client.query(`SET LOCAL lock_timeout = ${QUEUE_FOR_MS}; SELECT pg_advisory_lock(${LOCK_SPACE}, ${lock})`);
    return true;
  } catch (error) {
    if (error instanceof DatabaseError && error.code === LOCK_NOT_AVAILABLE) return false;
    throw error;
  }
}
