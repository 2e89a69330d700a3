import type { Shards } from '#broker';
import { Misconfigured } from '#domain';
import { type Checkpoint, reaches } from '#log';
import type { Database } from './database';
import { CheckpointRow, SessionRow } from './schema/entities';

export const isMending = (checkpoint: CheckpointRow) =>
  checkpoint.log_kept_through !== null || checkpoint.missed_through > 0;

/** See `CheckpointRow.fence`. */
export async function fenceCheckpoint({ dataSource }: Database, shard: number): Promise<Checkpoint | null> {
  const fence = 'UPDATE checkpoints SET fence = fence + 1 WHERE shard = $1 RETURNING position, hash';
  const [[checkpoint]] = await dataSource.query<[Checkpoint[]]>(fence, [shard]);
  return checkpoint ?? null;
}

/** The shards whose log has lost its tail. */
export async function shardsBehind({ dataSource }: Database, shards: Shards): Promise<number[]> {
  const checkpoints = await dataSource.manager.find(CheckpointRow, { order: { shard: 'ASC' } });
  if (checkpoints.some(({ shard }) => shard >= shards.streams.length)) {
    throw new Misconfigured(
      `Postgres has ${checkpoints.length} shards and the log has ${shards.streams.length}: they are not one deployment's.`,
    );
  }
  const behind: number[] = [];
  for (const checkpoint of checkpoints) {
    if (!(await reaches(shards.stream(checkpoint.shard), checkpoint))) behind.push(checkpoint.shard);
  }
  return behind;
}

/** Undefined for a projection that has not begun. */
export async function projectedShards({ dataSource }: Database): Promise<number | undefined> {
  const last = await dataSource.manager.maximum(CheckpointRow, 'shard');
  return last === null ? undefined : last + 1;
}

export function hasSessions({ dataSource }: Database): Promise<boolean> {
  return dataSource.manager.exists(SessionRow);
}
