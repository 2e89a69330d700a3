import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Bus, notices, Shards, type Stream } from '#broker';
import { Outage } from '#domain';
import { storedHash } from './commit';
import { Diverged } from './divergence';
import { type Checkpoint, Witness } from './witness';

/** Postgres would have to vouch for the log, and cannot be asked. */
export class Unconfirmed extends Outage {
  constructor(cause: unknown) {
    super('Writes wait until Postgres can confirm that the log has lost nothing.', cause);
  }
}

/** False after the broker has lost its tail, as in a power cut. */
export async function reaches(stream: Stream, checkpoint: Checkpoint | null): Promise<boolean> {
  if (!checkpoint || checkpoint.position === 0) return true;
  if ((await stream.lastPosition()) < checkpoint.position) return false;
  const message = await stream.at(checkpoint.position);
  return !message || checkpoint.hash === null || storedHash(message.bytes) === checkpoint.hash;
}

const behind = (shard: number) =>
  new Diverged(`Shard ${shard} of the log has lost commits that Postgres has, and is being mended.`);

/** Keeps writes from a shard that has lost its tail, until its owner has used up the lost positions. */
@Injectable()
export class WriteGuard implements OnApplicationBootstrap {
  /** Changes with the connection, and whenever else what this process knows of the log may have become wrong. */
  connectionEpoch = 0;
  private readonly checks = new Map<number, Promise<void>>();
  private readonly checkpoints = new Map<number, number>();

  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly postgres: Witness,
  ) {}

  onApplicationBootstrap(): void {
    this.invalidate();
    this.bus.onConnectionChange(() => this.invalidate());
    this.bus.subscribe(notices.recheckLog, () => this.invalidate());
  }

  /** A write to such a shard would get a position that the projector has passed. */
  confirm(shard: number): Promise<void> {
    let check = this.checks.get(shard);
    if (!check) {
      this.checks.set(shard, (check = this.check(shard)));
      check.catch(() => this.checks.get(shard) === check && this.checks.delete(shard));
    }
    return check;
  }

  /** The latest checkpoint that this process has seen. A write that lands at or before it is never projected. */
  projectedThrough(shard: number): number {
    return this.checkpoints.get(shard) ?? 0;
  }

  noteCheckpoint(shard: number, position: number): void {
    this.checkpoints.set(shard, position);
  }

  /** For a loss that no reconnect has announced, as when a stream is deleted. */
  lostTail(shard: number): Diverged {
    this.invalidate();
    return behind(shard);
  }

  private invalidate(): void {
    this.connectionEpoch += 1;
    this.checks.clear();
    // Now, not at the first write: by then Postgres may be down, and appends should go on without it.
    this.shards.streams.forEach((_, shard) => void this.confirm(shard));
  }

  private async check(shard: number): Promise<void> {
    if (!this.bus.connected) throw new Outage('NATS cannot be reached.');
    const checkpoint = await this.postgres.fenceCheckpoint(shard).catch((cause: unknown) => {
      throw new Unconfirmed(cause);
    });
    this.noteCheckpoint(shard, checkpoint?.position ?? 0);
    if (!(await reaches(this.shards.stream(shard), checkpoint))) throw behind(shard);
  }
}
