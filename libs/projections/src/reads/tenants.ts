import { Injectable } from '@nestjs/common';
import pMap, { pMapSkip } from 'p-map';
import { buckets } from '#broker';
import type { Policy } from '#domain';
import { Policies, TENANT_KEY_PREFIX } from '#governance';
import { decodeAttributes } from '#log';
import { Database } from '../database';
import { ProjectionLag } from '../projection-lag';
import { BLOB_BYTES, IS_COUNTED } from './statistics';

export interface TenantSummary {
  /** Null if nothing that is stored has the name. */
  readonly tenant: string | null;
  readonly tenantHash: string;
  readonly sessions: number;
  /** As its quota counts them. */
  readonly bytes: number;
  /** Undefined if it has no limit of its own, and null if that is "no limit". */
  readonly maxBytes: number | null | undefined;
  readonly policy: Policy;
}

interface Row {
  readonly tenant_hash: string;
  readonly sessions: number;
  readonly bytes: number;
  readonly profile: object | null;
}

const POLICIES_AT_ONCE = 16;

const TENANTS = `
  SELECT tenant_hash, sum(sessions)::bigint AS sessions, sum(bytes)::bigint AS bytes,
    (SELECT profile FROM sessions s WHERE s.tenant_hash = parts.tenant_hash AND profile IS NOT NULL LIMIT 1) AS profile
  FROM (
    SELECT tenant_hash, count(*) FILTER (WHERE ${IS_COUNTED}) AS sessions, sum(bytes) AS bytes FROM sessions GROUP BY 1
    UNION ALL
    SELECT tenant_hash, 0, ${BLOB_BYTES} FROM blobs GROUP BY 1
    UNION ALL
    SELECT substr(key, length($2) + 1), 0, 0 FROM bucket_entries WHERE bucket = $1 AND starts_with(key, $2)
  ) parts
  GROUP BY tenant_hash`;

/** No list of tenants is kept. A tenant is whoever stores something, or has been given a policy or a quota. */
@Injectable()
export class Tenants {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly lag: ProjectionLag,
  ) {}

  /** For the operator alone: it reads past row-level security, and every session's row. */
  async list(): Promise<{ tenants: TenantSummary[]; stale: boolean }> {
    const [caughtUp] = await Promise.all([this.lag.allCaughtUp(), this.policies.bucket.reconcile()]);
    let rows: Row[] = [];
    await this.database.apart(async (client) => {
      ({ rows } = await client.query<Row>(TENANTS, [buckets.policies, TENANT_KEY_PREFIX]));
    });
    const tenants = await pMap(rows, (row) => this.summaryOf(row), { concurrency: POLICIES_AT_ONCE });
    return { tenants, stale: !caughtUp };
  }

  private async summaryOf({ tenant_hash: tenantHash, sessions, bytes, profile }: Row) {
    const { tenant, maxBytes, hasOwnSettings, policy } = await this.policies.describe({ tenantHash });
    if (sessions === 0 && bytes === 0 && !hasOwnSettings) return pMapSkip;
    return {
      tenant: tenant ?? decodeAttributes(profile)?.tenant ?? null,
      tenantHash,
      sessions,
      bytes,
      maxBytes,
      policy,
    };
  }
}
