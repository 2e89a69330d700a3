import type { ClientBase } from 'pg';
import { type Log, type Logger, Misconfigured, reaches } from '#log';
import type { Database } from '../database';
import { locks } from '../locks';
import { CheckpointRow, SessionRow } from '../schema/entities';

export interface Deployment {
  readonly database: Database;
  readonly log: Log;
  readonly logger: Logger;
}

export type OnProgress = (step: string, done: number, total: number) => void;

/** The shards whose log has lost commits that Postgres has. */
export async function shardsBehind({ database, log }: Deployment): Promise<number[]> {
  const checkpoints = await database.dataSource.manager.find(CheckpointRow, { order: { shard: 'ASC' } });
  if (checkpoints.some(({ shard }) => shard >= log.streams.length)) {
    throw new Misconfigured(
      `Postgres has ${checkpoints.length} shards and the log has ${log.streams.length}: they are not one deployment's.`,
    );
  }
  const behind: number[] = [];
  for (const checkpoint of checkpoints) {
    if (!(await reaches(log.stream(checkpoint.shard), checkpoint))) behind.push(checkpoint.shard);
  }
  return behind;
}

export function hasSessions(database: Database): Promise<boolean> {
  return database.dataSource.manager.exists(SessionRow);
}

/**
 * Holds a lock for work that may take hours, and fails unless it was held to the end. Without `wait`, gives null if
 * somebody else has it.
 */
export async function holding<T>(
  database: Database,
  lock: number,
  { wait }: { wait: boolean },
  work: (client: ClientBase) => Promise<T>,
): Promise<{ result: T } | null> {
  for (let began = false; ;) {
    try {
      return await database.exclusively(lock, { wait, heartbeat: true }, async (client, lost) => {
        began = true;
        const result = await work(client);
        lost.throwIfAborted();
        return { result };
      });
    } catch (error) {
      // A batch of long erasures, or a backup, can hold a lock for longer than one query may wait.
      if (began || !wait || !/read timeout/i.test(String(error))) throw error;
    }
  }
}

/** Runs `work` while nothing is purged or erased. */
export async function pausingDisposals<T>(database: Database, work: (client: ClientBase) => Promise<T>): Promise<T> {
  return (await holding(database, locks.disposal, { wait: true }, work))?.result as T;
}

/** Stops at the first failure, but only once the work that has begun has ended. */
export async function eachAtOnce<T>(
  items: readonly T[],
  atOnce: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const waiting = items.values();
  const failures: unknown[] = [];
  const worker = async () => {
    for (const item of waiting) {
      await work(item).catch((error: unknown) => failures.push(error));
      if (failures.length > 0) return;
    }
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
  if (failures.length > 0) throw failures[0];
}

/** Undefined for a projection that has not begun. */
export async function projectedShards(database: Database): Promise<number | undefined> {
  return (await database.dataSource.manager.count(CheckpointRow)) || undefined;
}
