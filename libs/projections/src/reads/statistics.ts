import { Injectable } from '@nestjs/common';
import { In } from 'typeorm';
import { HOUR_MS, limits, type RetentionWindow, SECOND_MS, type TenantAddress, type TenantKey } from '#domain';
import type { Usage } from '#governance';
import { Database } from '../database';
import type { Scope } from '../scopes';
import { SweepRow } from '../schema/entities';
import { availabilitySql } from './session-lists';

const BUCKET_SECONDS = [60, 300, 900, 3600, 6 * 3600, 24 * 3600];
const MOST_POINTS = 170;
const TOP_PRINCIPALS = 10;

/** What a tenant's blobs count for in its quota. */
export const BLOB_BYTES = `sum(greatest(bytes, ${limits.leastBlobBytes}))`;
/** Half a fork is no session yet. */
export const IS_COUNTED = '(active_at IS NOT NULL OR NOT whole)';

const USAGE = `
  SELECT (SELECT coalesce(sum(bytes), 0)::bigint FROM sessions WHERE tenant_hash = $1)
      + (SELECT coalesce(${BLOB_BYTES}, 0)::bigint FROM blobs WHERE tenant_hash = $1) AS bytes,
    (SELECT json_agg(json_build_array(shard, position)) FROM checkpoints) AS checkpoints`;

@Injectable()
export class Statistics {
  constructor(private readonly database: Database) {}

  of(tenant: TenantKey, window: RetentionWindow, hours: number, nowMs: number) {
    return this.database.asTenant(tenant, async (scope) => ({
      sessions: await sessionCounts(scope, tenant, window, nowMs),
      activity: await activity(scope, tenant, hours, nowMs),
      topPrincipals: await topPrincipals(scope, tenant),
      shards: await storedByShard(scope, tenant),
      lastSweep: await lastSweep(scope, tenant),
    }));
  }

  async usageOf(tenant: TenantAddress): Promise<Usage> {
    type Found = [{ bytes: number; checkpoints: [number, number][] | null }];
    const [{ bytes, checkpoints }] = await this.database.queryFor<Found>(tenant, USAGE, [tenant.tenantHash]);
    return { bytes, checkpoints: new Map(checkpoints) };
  }
}

async function sessionCounts({ client }: Scope, { tenantHash }: TenantKey, window: RetentionWindow, nowMs: number) {
  const { rows } = await client.query<{ availability: string; sessions: number; held: number }>(
    `SELECT ${availabilitySql(window, nowMs)} AS availability, count(*) AS sessions, count(*) FILTER (WHERE s.hold) AS held
     FROM sessions s WHERE s.tenant_hash = $1 AND ${IS_COUNTED} GROUP BY 1`,
    [tenantHash],
  );
  const counts = { total: 0, retained: 0, partial: 0, aged_out: 0, unknown: 0, held: 0 };
  for (const { availability, sessions, held } of rows) {
    Object.assign(counts, { [availability]: sessions, total: counts.total + sessions, held: counts.held + held });
  }
  return counts;
}

async function activity({ client }: Scope, { tenantHash }: TenantKey, hours: number, nowMs: number) {
  const spanMs = hours * HOUR_MS;
  const bucketSeconds = BUCKET_SECONDS.find((seconds) => spanMs / (seconds * SECOND_MS) <= MOST_POINTS) ?? 24 * 3600;
  const bucketMs = bucketSeconds * SECOND_MS;
  const lastMs = nowMs - (nowMs % bucketMs);
  const { rows } = await client.query<{ at: number; events: number; bytes: number }>(
    `SELECT at, coalesce(sum(events), 0)::bigint AS events, coalesce(sum(bytes), 0)::bigint AS bytes
     FROM generate_series($2::bigint, $3::bigint, $4::bigint) at
     LEFT JOIN activity ON tenant_hash = $1 AND minute >= $2 AND minute - minute % $4 = at
     GROUP BY at ORDER BY at`,
    [tenantHash, lastMs - (Math.ceil(spanMs / bucketMs) - 1) * bucketMs, lastMs, bucketMs],
  );
  return { bucketSeconds, points: rows };
}

async function topPrincipals({ client }: Scope, { tenantHash }: TenantKey) {
  const { rows } = await client.query<{ principal: string; sessions: number; events: number; bytes: number }>(
    `SELECT principal, count(*) AS sessions, sum(last_seq - removed_through)::bigint AS events, sum(bytes)::bigint AS bytes
     FROM sessions WHERE tenant_hash = $1 AND principal IS NOT NULL
     GROUP BY principal ORDER BY 4 DESC, 1 LIMIT ${TOP_PRINCIPALS}`,
    [tenantHash],
  );
  return rows;
}

async function storedByShard({ client }: Scope, { tenantHash }: TenantKey) {
  const { rows } = await client.query<{ shard: number; commits: number; bytes: number }>(
    `SELECT shard, sum(commit)::bigint AS commits, sum(bytes)::bigint AS bytes
     FROM sessions WHERE tenant_hash = $1 GROUP BY shard`,
    [tenantHash],
  );
  return rows;
}

/** A sweep of all tenants leaves a row for those in which it did something, and one without a tenant for the rest. */
async function lastSweep({ manager }: Scope, { tenantHash }: TenantKey): Promise<SweepRow | null> {
  const where = { tenant_hash: In(['', tenantHash]) };
  return manager.findOne(SweepRow, { where, order: { started_at: 'DESC', tenant_hash: 'DESC' } });
}
