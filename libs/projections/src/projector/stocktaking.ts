import { Injectable } from '@nestjs/common';
import type { ClientBase } from 'pg';
import { Bus, fillerSubject, Logger, notices, Shards } from '#broker';
import { reaches, RemovalWatermarks } from '#log';
import { Pairing } from '../pairing';
import type { CheckpointRow } from '../schema/entities';
import { CheckpointMoved } from './store-batch';

export async function storedCheckpoint(client: ClientBase, shard: number): Promise<CheckpointRow | undefined> {
  return (await client.query<CheckpointRow>('SELECT * FROM checkpoints WHERE shard = $1', [shard])).rows[0];
}

@Injectable()
export class Stocktaking {
  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly pairing: Pairing,
    private readonly watermarks: RemovalWatermarks,
    private readonly logger: Logger,
  ) {}

  /**
   * Holds a shard's two stores against each other before anything is projected, and records which of them is behind.
   * `suspect` says that its sessions must then be surveyed. `client` holds the shard's lock.
   */
  async take(client: ClientBase, shard: number) {
    const { watermarks, logger } = this;
    const stream = this.shards.stream(shard);
    const { usedElsewhere } = await this.pairing.pair();
    const watermark = await watermarks.current(shard);
    if (!(await storedCheckpoint(client, shard))) {
      const begin = 'INSERT INTO checkpoints VALUES ($1, 0, NULL, $2) ON CONFLICT DO NOTHING';
      await client.query(begin, [shard, await stream.lastPosition()]);
    }
    const checkpoint = await storedCheckpoint(client, shard);
    if (!checkpoint) throw new CheckpointMoved();

    const note = async (change: Pick<CheckpointRow, 'hash' | 'log_kept_through' | 'missed_through'>) => {
      const update = `
      UPDATE checkpoints SET hash = $3, log_kept_through = $4, missed_through = $5 WHERE shard = $1 AND position = $2`;
      const values = [shard, checkpoint.position, change.hash, change.log_kept_through, change.missed_through];
      if ((await client.query(update, values)).rowCount !== 1) throw new CheckpointMoved();
      return { checkpoint: { ...checkpoint, ...change }, suspect: true };
    };

    const { position } = checkpoint;
    const end = await stream.lastPosition();
    const reached = await reaches(stream, checkpoint);
    // A log that has itself lost something is no witness that a session was forgotten.
    if (watermark !== null && watermark > position && (!reached || watermark > end))
      await watermarks.lower(shard, position);

    if (!reached) {
      logger.warn({ shard, checkpoint: position, end }, 'The log has lost commits that Postgres has. Mending it');
      this.bus.notify(notices.recheckLog);
      const reused = usedElsewhere || end >= position;
      const noted = await note({ hash: null, log_kept_through: reused ? 0 : end, missed_through: 0 });
      // Positions are never given out twice. The lost tail is then a hole like any other, and writes can go on.
      await stream.skipThrough(position, fillerSubject(shard));
      return noted;
    }
    if (watermark !== null && watermark > position && watermark <= end && watermark > checkpoint.missed_through) {
      if (position >= checkpoint.rebuild_until) {
        logger.warn(
          { shard, checkpoint: position, watermark },
          'Postgres is an older copy, and has missed removals. Mending it',
        );
      }
      return note({ hash: checkpoint.hash, log_kept_through: null, missed_through: watermark });
    }
    return { checkpoint, suspect: watermark === null };
  }
}
