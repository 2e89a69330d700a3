import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Refused, type TenantAddress } from '#domain';
import { coalesced } from '#shares';
import { GovernanceSettings } from './governance-settings';
import { Policies } from './policies';
import { ProjectedUsage } from './projected-usage';

/** Says where the write has landed, or null if it has not, or that is not known. */
export type Settle = (position: number | null) => void;

const MOST_TENANTS = 10_000;
const MEASUREMENT_LASTS_MS = 1000;
const PATIENCE_MS = 2000;
/** Adding up takes longer the more sessions a tenant has. It may keep Postgres busy for this part of the time. */
const MEASURING_SHARE = 0.1;

/** Limits the bytes of the commits that each tenant retains. */
@Injectable()
export class ByteQuota {
  private readonly meters = new LRUCache<string, Meter>({ max: MOST_TENANTS });

  constructor(
    private readonly policies: Policies,
    private readonly source: ProjectedUsage,
    private readonly settings: GovernanceSettings,
  ) {}

  async limitOf(tenant: TenantAddress): Promise<number | null> {
    const override = await this.policies.maxBytesOf(tenant);
    return override === undefined ? this.settings.tenantMaxBytes : override;
  }

  /** Throws unless the tenant has room for a commit of this size. Null if it has no limit. */
  async take(tenant: TenantAddress, shard: number, bytes: number): Promise<Settle | null> {
    const limit = await this.limitOf(tenant);
    if (limit === null) return null;
    let meter = this.meters.get(tenant.tenantHash);
    if (!meter) this.meters.set(tenant.tenantHash, (meter = new Meter(this.source, tenant)));

    await meter.refresh();
    if (meter.bytes + bytes > limit) await meter.recount();
    if (meter.bytes + bytes <= limit) return meter.add(shard, bytes);
    const detail = `The tenant may store ${limit} bytes, and has ${meter.bytes}. Prune sessions to make room, or erase them, small ones with forget.`;
    throw new Refused({ code: 'QUOTA_EXCEEDED', detail });
  }
}

interface Writes {
  readonly shard: number;
  /** Of the last of them. */
  readonly position: number;
  readonly bytes: number;
}

/** One tenant's usage: what Postgres had when it was last asked, and what this process has written beyond that. */
class Meter {
  private projectedBytes = 0;
  private ownBytes = 0;
  /** Writes are added up by shard from one measurement to the next, so that few records are kept. */
  private open = new Map<number, Writes>();
  private closed: Writes[] = [];
  private measuredAtMs = -Infinity;
  private restUntilMs = 0;
  private refreshing: Promise<void> | null = null;
  private readonly measure = coalesced(() => this.measureOnce());

  constructor(
    private readonly source: ProjectedUsage,
    private readonly tenant: TenantAddress,
  ) {}

  get bytes(): number {
    return this.projectedBytes + this.ownBytes;
  }

  /** A figure that is a little old is renewed in the background. For one that is much older, the write waits. */
  async refresh(): Promise<void> {
    const nowMs = performance.now();
    const overdueMs = nowMs - Math.max(this.measuredAtMs + MEASUREMENT_LASTS_MS, this.restUntilMs);
    if (overdueMs <= 0) return;
    this.refreshing ??= this.measure().finally(() => (this.refreshing = null));
    if (overdueMs > MEASUREMENT_LASTS_MS)
      await Promise.race([this.refreshing, sleep(PATIENCE_MS, null, { ref: false })]);
  }

  /** Before a refusal, so that the room which an erasure has just made counts. */
  async recount(): Promise<void> {
    const restMs = this.restUntilMs - performance.now();
    if (restMs > MEASUREMENT_LASTS_MS) return;
    await Promise.all([this.source.caughtUp(this.tenant).catch(() => false), sleep(Math.max(0, restMs))]);
    await this.measure();
  }

  add(shard: number, bytes: number): Settle {
    this.ownBytes += bytes;
    return (position) => {
      if (position === null) return void (this.ownBytes -= bytes);
      const { position: last = 0, bytes: earlier = 0 } = this.open.get(shard) ?? {};
      this.open.set(shard, { shard, position: Math.max(position, last), bytes: earlier + bytes });
    };
  }

  /** While Postgres is down, the last figure stands. */
  private async measureOnce(): Promise<void> {
    const startedAtMs = performance.now();
    this.closed.push(...this.open.values());
    this.open = new Map();
    const usage = await this.source.usageOf(this.tenant).catch(() => null);
    this.measuredAtMs = performance.now();
    this.restUntilMs = startedAtMs + (this.measuredAtMs - startedAtMs) / MEASURING_SHARE;
    if (!usage) return;

    this.projectedBytes = usage.bytes;
    this.closed = this.closed.filter(({ shard, position, bytes }) => {
      const projected = position <= (usage.checkpoints.get(shard) ?? 0);
      if (projected) this.ownBytes -= bytes;
      return !projected;
    });
  }
}
