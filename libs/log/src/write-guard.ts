import { Outage } from '#domain';
import { storedHash } from './commit';
import { Diverged } from './divergence';
import type { Log } from './log';
import type { Stream } from './stream';
import { notices } from './subjects';

/** How far the projection of one shard has come. `hash` is null if the message there had been removed. */
export interface Checkpoint {
  readonly position: number;
  readonly hash: string | null;
}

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
export class WriteGuard {
  /** Changes whenever what this process knows of the log may have become wrong. */
  era = 0;
  private readonly checks = new Map<number, Promise<void>>();
  private readonly checkpoints = new Map<number, number>();

  /** `fenceCheckpoint` gives a checkpoint that no projector can advance with what it had read before the call. */
  constructor(
    private readonly log: Log,
    private readonly fenceCheckpoint: (shard: number) => Promise<Checkpoint | null>,
  ) {
    this.doubt();
    log.bus.onConnectionChange(() => this.doubt());
    log.bus.subscribe(notices.recheckLog, () => this.doubt());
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
    this.doubt();
    return behind(shard);
  }

  private doubt(): void {
    this.era += 1;
    this.checks.clear();
    // Now, not at the first write: by then Postgres may be down, and appends should go on without it.
    this.log.streams.forEach((_, shard) => void this.confirm(shard));
  }

  private async check(shard: number): Promise<void> {
    if (!this.log.bus.connected) throw new Outage('NATS cannot be reached.');
    const checkpoint = await this.fenceCheckpoint(shard).catch((cause: unknown) => {
      throw new Unconfirmed(cause);
    });
    this.noteCheckpoint(shard, checkpoint?.position ?? 0);
    if (!(await reaches(this.log.stream(shard), checkpoint))) throw behind(shard);
  }
}
