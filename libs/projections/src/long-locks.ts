import type { ClientBase } from 'pg';
import type { Database } from './database';
import { locks } from './locks';

/**
 * Holds a lock for work that may take hours, and fails unless it was held to the end. Without `wait`, gives null if
 * somebody else has it.
 */
export function holding<T>(
  database: Database,
  lock: number,
  { wait }: { wait: boolean },
  work: (client: ClientBase) => Promise<T>,
): Promise<{ result: T } | null> {
  return database.exclusively(lock, { wait, heartbeat: true }, async (client, lost) => {
    const result = await work(client);
    lost.throwIfAborted();
    return { result };
  });
}

/** Runs `work` while nothing is purged or erased. */
export async function pausingDeletions<T>(database: Database, work: (client: ClientBase) => Promise<T>): Promise<T> {
  return (await holding(database, locks.deletion, { wait: true }, work))?.result as T;
}
