import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import type { JetStreamAccountStats } from 'nats';
import { MINUTE_MS, Outage } from '#domain';
import { Bus } from './bus';
import { BrokerSettings } from './host';
import { jsonIn } from './message';
import { shardSizeOf } from './shard-size';
import { Shards } from './shards';
import { Stream } from './stream';
import { AUDIT_STREAM, BLOB_STREAM, buckets } from './subjects';

/**
 * What a write is for decides how much room it must leave. Nothing is held back from the `reserve`'s own users:
 * erasures, prunes, holds, revocations, changes of policy, and their audit entries.
 */
export type Claim = 'ordinary' | 'audit' | 'mending' | 'reserve';

/** The streams beside the log that callers can fill. They have sizes where the account demands that. */
const SIDE_STREAMS = { audit: AUDIT_STREAM, blobs: BLOB_STREAM, bindings: `KV_${buckets.bindings}` };
type Side = keyof typeof SIDE_STREAMS;

export type Limit = 'shard' | 'broker' | 'disk' | Side;

interface Level {
  readonly limit: Limit;
  readonly shard?: number;
  /** What ordinary writes may still take. It is negative once the reserve is in use. */
  bytes: number;
  readonly reserveBytes: number;
}

const MEASUREMENT_LASTS_MS = 1000;
const PATIENCE_MS = 250;
const RESERVE_SHARE = 0.1;
const MOST_DISK_RESERVE_BYTES = 512 * 2 ** 20;
/** An admin must still be able to look for what to erase, and a damaged session must be mended before it can be held. */
const SHARE_OF_RESERVE = { ordinary: 0, audit: 0.2, mending: 0.5 };
/** What JetStream stores beside a message: its subject, the condition header and a record header. */
export const STORED_OVERHEAD_BYTES = 200;
const SMALL_WRITE_BYTES = 2048;

export const diskReserveBytes = (diskBytes: number) => Math.min(diskBytes * RESERVE_SHARE, MOST_DISK_RESERVE_BYTES);

function describeFull({ limit, shard }: Pick<Level, 'limit' | 'shard'>): string {
  const orRaise = 'or raise SESSIONLOG_NATS_MAX_BYTES.';
  return {
    shard: `Shard ${shard} of the log is full. Erase or prune sessions, or raise SESSIONLOG_LOG_MAX_BYTES.`,
    broker: "The log is full. Erase or prune sessions, or raise the storage limit of NATS's account.",
    disk: "The log's disk is full. Erase or prune sessions, or make room on it.",
    audit: `The audit trail is full. Lower SESSIONLOG_AUDIT_TTL_DAYS, ${orRaise}`,
    blobs: `The store of blobs is full. Erase or prune sessions, ${orRaise}`,
    bindings: `The store of bindings is full. Erase or reset sessions, ${orRaise}`,
  }[limit];
}

export class NoRoom extends Outage {}

/** Stops writes short of each limit on the log's size, because a full log would refuse the commit that frees it. */
@Injectable()
export class Room {
  private readonly streamMeters = new Map<number | Side, Meter>();
  private readonly shared = new Meter(async () => (await Promise.all([this.ofBroker(), this.ofDisk()])).flat());

  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly settings: BrokerSettings,
  ) {}

  /** Throws unless a write of this kind may add `bytes`, to a shard or to one of the other streams. */
  async take(claim: Claim, bytes: number, stream?: number | Side): Promise<void> {
    if (claim === 'reserve') return;
    const needed = bytes + STORED_OVERHEAD_BYTES;
    // A mend puts back what the shard has held before.
    if (stream !== undefined && claim !== 'mending') await this.meterOf(stream).take(needed, SHARE_OF_RESERVE[claim]);
    await this.shared.take(needed, SHARE_OF_RESERVE[claim]);
  }

  /** For what frees or mends a shard, which grows for that if it must. */
  force<T>(shard: number, bytes: number, publish: () => Promise<T>): Promise<T> {
    return this.shards.stream(shard).growingFor(bytes, publish);
  }

  /** Each limit that applies, with the bytes that ordinary writes have left under it. */
  async levels(): Promise<readonly Level[]> {
    return (await Promise.all(this.meters.map((meter) => meter.measure()))).flat();
  }

  /** Says which limits are keeping ordinary writes out. */
  async complaints(): Promise<string[]> {
    return (await Promise.all(this.meters.map((meter) => meter.full()))).flat().map(describeFull);
  }

  private get meters(): Meter[] {
    const streams = [...this.shards.streams.keys(), ...(Object.keys(SIDE_STREAMS) as Side[])];
    return [...streams.map((stream) => this.meterOf(stream)), this.shared];
  }

  private meterOf(stream: number | Side): Meter {
    let meter = this.streamMeters.get(stream);
    if (!meter) {
      meter = new Meter(() => (typeof stream === 'number' ? this.ofShard(stream) : this.ofSide(stream)));
      this.streamMeters.set(stream, meter);
    }
    return meter;
  }

  private async ofShard(shard: number): Promise<Level[]> {
    const { config, state } = await this.shards.stream(shard).info();
    const size = this.settings.shardMaxBytes ?? shardSizeOf(config);
    return size > 0 ? [{ limit: 'shard', shard, ...under(size, state.bytes) }] : [];
  }

  private async ofSide(side: Side): Promise<Level[]> {
    const { config, state } = await new Stream(this.bus, SIDE_STREAMS[side], false).info();
    return config.max_bytes > 0 ? [{ limit: side, ...under(config.max_bytes, state.bytes) }] : [];
  }

  private async ofBroker(): Promise<Level[]> {
    const { replicas } = this.settings;
    const account = jsonIn<Partial<JetStreamAccountStats>>(await this.bus.request('$JS.API.INFO', ''));
    const tier = (account.tiers as Record<string, typeof account> | undefined)?.[`R${replicas}`];
    const { limits, storage } = tier ?? account;
    if (!limits || storage === undefined) throw new Outage('NATS does not say how much room it has.');
    // An account's use counts every replica. A tier's limit is for one.
    const size = limits.max_storage / (tier ? 1 : replicas);
    return size > 0 ? [{ limit: 'broker', ...under(size, storage / replicas) }] : [];
  }

  private async ofDisk(): Promise<Level[]> {
    if (this.settings.diskPath === null) return [];
    const { blocks, bavail, bsize } = await statfs(this.settings.diskPath);
    const reserveBytes = diskReserveBytes(blocks * bsize);
    return [{ limit: 'disk', bytes: bavail * bsize - reserveBytes, reserveBytes }];
  }
}

function under(size: number, used: number): Pick<Level, 'bytes' | 'reserveBytes'> {
  return { bytes: size * (1 - RESERVE_SHARE) - used, reserveBytes: size * RESERVE_SHARE };
}

/** Counts writes against its last measurement, and measures again when that is old or used up. */
class Meter {
  private levels: Level[] | null = null;
  private measuredAtMs = -Infinity;
  private measuring: Promise<Level[]> | null = null;
  private takenBytes = 0;
  private refused = { bytes: 0, atMs: -Infinity };

  constructor(private readonly read: () => Promise<Level[]>) {}

  async take(bytes: number, shareOfReserve: number): Promise<void> {
    const lacks = (level: Level) => level.bytes + shareOfReserve * level.reserveBytes < bytes;
    const ageMs = performance.now() - this.measuredAtMs;
    const measuring = ageMs > MEASUREMENT_LASTS_MS / 2 && this.measure().catch(() => undefined);
    // A cluster that is choosing a leader gives no figure, and the last one is better than none.
    if (ageMs > MEASUREMENT_LASTS_MS) await Promise.race([measuring, sleep(PATIENCE_MS)]);
    const levels = this.levels && !this.levels.some(lacks) ? this.levels : await this.measure();

    const full = levels.find(lacks);
    if (full) {
      this.refused = { bytes, atMs: performance.now() };
      throw new NoRoom(describeFull(full));
    }
    for (const level of levels) level.bytes -= bytes;
    this.takenBytes += bytes;
  }

  /** The levels that have no room for a small write, or for one that was refused a moment ago. */
  async full(): Promise<Level[]> {
    const { bytes, atMs } = this.refused;
    const wanted = Math.max(SMALL_WRITE_BYTES, performance.now() - atMs < MINUTE_MS ? bytes : 0);
    return (await this.measure()).filter((level) => level.bytes < wanted);
  }

  measure(): Promise<Level[]> {
    const { takenBytes } = this;
    this.measuring ??= this.read()
      // What was let through meanwhile may not be in the figures yet.
      .then(
        (levels) =>
          (this.levels = levels.map((level) => ({ ...level, bytes: level.bytes - this.takenBytes + takenBytes }))),
      )
      .finally(() => ([this.measuredAtMs, this.measuring] = [performance.now(), null]));
    return this.measuring;
  }
}
