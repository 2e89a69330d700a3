import { Outage } from '#domain';
import { storedHash } from './commit';
import type { Log } from './log';
import type { Stream } from './stream';
import { notices } from './subjects';

/** How far the projection of one shard has come. `hash` is null if the message there had been removed. */
export interface Checkpoint {
  readonly position: number;
  readonly hash: string | null;
}

const MEASURE_EVERY_MS = 1000;
const SOFT_LIMIT_SHARE = 0.9;
/** What JetStream stores beside a commit: its subject, the condition header and a record header. */
const STORED_OVERHEAD_BYTES = 200;

export const diverged = (shard: number) =>
  new Outage(`Shard ${shard} of the log has lost commits that Postgres has. Run \`sessionlog repair\`.`);

/** False after the broker has lost its tail, as in a power cut. */
export async function reaches(stream: Stream, checkpoint: Checkpoint | null): Promise<boolean> {
  if (!checkpoint || checkpoint.position === 0) return true;
  if ((await stream.lastPosition()) < checkpoint.position) return false;
  const message = await stream.at(checkpoint.position);
  return !message || checkpoint.hash === null || storedHash(message.bytes) === checkpoint.hash;
}

/** Decides whether a shard may be written: not while it is behind Postgres, and not with events while it is full. */
export class WriteGuard {
  /** Changes whenever what this process knows of the log may have become wrong. */
  era = 0;
  private readonly checks = new Map<number, Promise<void>>();
  private readonly room = new Map<number, { bytes: number; measuredAtMs: number; measuring: Promise<void> | null }>();

  constructor(
    private readonly log: Log,
    private readonly checkpointOf: (shard: number) => Promise<Checkpoint | null>,
  ) {
    const forget = () => {
      this.era += 1;
      this.checks.clear();
      // Now, not at the first write: by then Postgres may be down, and appends should go on without it.
      log.streams.forEach((_, shard) => void this.confirm(shard));
    };
    forget();
    log.bus.onConnectionChange(forget);
    log.bus.subscribe(notices.recheckLog, forget);
  }

  /** A broker that lost its tail reuses positions, so a write before `repair` would fork the log. */
  confirm(shard: number): Promise<void> {
    let check = this.checks.get(shard);
    if (!check) {
      this.checks.set(shard, (check = this.check(shard)));
      check.catch(() => this.checks.get(shard) === check && this.checks.delete(shard));
    }
    return check;
  }

  /** Stops appends short of the stream's size, because a full stream would refuse the prune that frees it. */
  async reserve(shard: number, bytes: number): Promise<void> {
    let room = this.room.get(shard);
    if (!room) this.room.set(shard, (room = { bytes: 0, measuredAtMs: -Infinity, measuring: null }));
    const needed = bytes + STORED_OVERHEAD_BYTES;

    if (room.bytes < needed || performance.now() - room.measuredAtMs > MEASURE_EVERY_MS) {
      const measured = room;
      room.measuring ??= this.measure(shard)
        .then((free) => void Object.assign(measured, { bytes: free, measuredAtMs: performance.now() }))
        .finally(() => (measured.measuring = null));
      await room.measuring;
    }
    if (room.bytes < needed) {
      throw new Outage(`Shard ${shard} of the log is full. Prune it, or raise SESSIONLOG_LOG_MAX_BYTES.`);
    }
    room.bytes -= needed;
  }

  private async check(shard: number): Promise<void> {
    const checkpoint = await this.checkpointOf(shard).catch((cause: unknown) => {
      throw new Outage('Writes wait until Postgres can confirm that the log has lost nothing.', cause);
    });
    if (!(await reaches(this.log.stream(shard), checkpoint))) throw diverged(shard);
  }

  private async measure(shard: number): Promise<number> {
    const { config, state } = await this.log.stream(shard).info();
    return config.max_bytes > 0 ? config.max_bytes * SOFT_LIMIT_SHARE - state.bytes : Infinity;
  }
}
