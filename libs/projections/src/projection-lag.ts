import { Injectable } from '@nestjs/common';
import { Bus, notices, shardOfNotice, Shards, shardSubjects } from '#broker';
import { Outage } from '#domain';
import { laterFormatOf, Log, RemovalWatermarks, type Writers } from '#log';
import { coalesced } from '#shares';
import { isMending } from './checkpoints';
import { Database } from './database';
import { rethrowAsOutage } from './failures';
import { describeLaterFormat } from './projector/later-format';
import type { CheckpointRow } from './schema/entities';

const POLL_MS = 250;
const CATCH_UP_MS = 2000;

interface Waiter {
  readonly shard: number;
  readonly position: number;
  readonly deadlineMs: number;
  readonly resolve: (reached: boolean) => void;
}

export type ProjectedShard = Pick<CheckpointRow, 'shard' | 'position' | 'missed_through'>;

export interface ShardLag {
  readonly shard: number;
  readonly position: number;
  readonly log_position: number;
  /** How far apart the two are, whichever is ahead. */
  readonly lag: number;
  readonly rebuilding: boolean;
  /** One of the two has lost something, and not all of the shard's sessions have been mended yet. */
  readonly mending: boolean;
}

/** Tells when Postgres has what the log has. The projector's notices make that quick, and polling makes it certain. */
@Injectable()
export class ProjectionLag {
  private readonly noticed = new Map<number, number>();
  private readonly waiters = new Set<Waiter>();
  private timer: NodeJS.Timeout | null = null;
  private polling = false;
  private readonly checkpoints = coalesced(() =>
    this.database.dataSource.query<CheckpointRow[]>('SELECT * FROM checkpoints').catch(rethrowAsOutage),
  );
  /** However many requests ask at once, Postgres and NATS are asked once. */
  readonly lags = coalesced(() => this.measureLags());

  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly database: Database,
    private readonly log: Log,
    private readonly watermarks: RemovalWatermarks,
  ) {
    bus.onConnectionChange(() => this.noticed.clear());
    bus.subscribe(notices.recheckLog, () => this.noticed.clear());
    bus.subscribe(notices.projected('*'), (text, { subject }) => {
      this.noticed.set(shardOfNotice(subject), Number(text));
      this.wake(shardOfNotice(subject), Number(text));
    });
  }

  /** False if the time runs out first. */
  reached(shard: number, position: number, timeoutMs: number): Promise<boolean> {
    return (this.noticed.get(shard) ?? 0) >= position ? Promise.resolve(true) : this.wait(shard, position, timeoutMs);
  }

  /** `reached`, for a request that has found Postgres behind: the projector is told not to wait for more. */
  hurry(shard: number, position: number): Promise<boolean> {
    this.bus.notify(notices.awaited(shard));
    return this.wait(shard, position, CATCH_UP_MS);
  }

  /** Waits briefly for all that these have written. What others have written holds nobody up. */
  async caughtUp(writers: Writers): Promise<boolean> {
    const lags = await this.lags();
    if (lags.some(({ mending }) => mending)) return false;
    const reached = lags.map(async ({ shard, position, log_position, lag }) => {
      if (lag === 0 || !(await this.log.hasAfter(writers, shard, position))) return true;
      return this.hurry(shard, log_position);
    });
    return (await Promise.all(reached)).every(Boolean);
  }

  /** `caughtUp`, for what anybody has written. */
  async allCaughtUp(): Promise<boolean> {
    const reached = (await this.lags()).map(
      async ({ shard, log_position, lag, mending }) => !mending && (lag === 0 || this.hurry(shard, log_position)),
    );
    return (await Promise.all(reached)).every(Boolean);
  }

  /** Whether Postgres, at the moment of these checkpoints, may have had sessions that are forgotten. */
  async mayHaveMissed(checkpoints: readonly ProjectedShard[]): Promise<boolean> {
    for (const { shard, position, missed_through } of checkpoints) {
      if (missed_through > 0 || position < (await this.watermarks.recent(shard))) return true;
    }
    return false;
  }

  /** For answers that have no way to say that they are stale. */
  async requireCaughtUp(writers: Writers): Promise<void> {
    if (!(await this.caughtUp(writers))) throw new Outage('The projection is behind the log. Try again shortly.');
  }

  /** Why the projector cannot get past this checkpoint, or null if it can. */
  async obstacleAfter(shard: number, checkpoint: number): Promise<string | null> {
    const next = await this.shards.stream(shard).next(shardSubjects(shard), checkpoint);
    return next && laterFormatOf(next.bytes) !== null ? describeLaterFormat(this.bus, shard, next.bytes) : null;
  }

  private async measureLags(): Promise<ShardLag[]> {
    // In the order in which they move, so that none seems to be past another that it only follows.
    const watermarks = await Promise.all(this.shards.streams.map((_, shard) => this.watermarks.recent(shard)));
    const checkpoints = await this.checkpoints();
    const ends = await this.shards.ends();
    return ends.map((end, shard) => {
      const checkpoint = checkpoints.find((each) => each.shard === shard);
      const { position = 0, rebuild_until = end } = checkpoint ?? {};
      return {
        shard,
        position,
        log_position: end,
        lag: Math.abs(end - position),
        rebuilding: position < rebuild_until,
        mending: position > end || position < (watermarks[shard] ?? 0) || (checkpoint ? isMending(checkpoint) : false),
      };
    });
  }

  private wait(shard: number, position: number, timeoutMs: number): Promise<boolean> {
    this.timer ??= setInterval(() => this.poll(), POLL_MS).unref();
    return new Promise((resolve) =>
      this.waiters.add({ shard, position, deadlineMs: performance.now() + timeoutMs, resolve }),
    );
  }

  private wake(shard: number, position: number): void {
    for (const waiter of this.waiters) {
      if (waiter.shard === shard && waiter.position <= position && this.waiters.delete(waiter)) waiter.resolve(true);
    }
  }

  private poll(): void {
    for (const waiter of this.waiters) {
      if (waiter.deadlineMs <= performance.now() && this.waiters.delete(waiter)) waiter.resolve(false);
    }
    if (this.waiters.size === 0) {
      clearInterval(this.timer ?? undefined);
      this.timer = null;
    } else if (!this.polling) {
      this.polling = true;
      void this.checkpoints()
        .then((checkpoints) => checkpoints.forEach(({ shard, position }) => this.wake(shard, position)))
        .catch(() => undefined)
        .finally(() => (this.polling = false));
    }
  }
}
