import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import {
  cutoffMs,
  DAY_MS,
  type OwnerKey,
  type RetentionWindow,
  shareEndMs,
  type ShareLink,
  type TenantKey,
} from '#domain';
import { type PolicyInForce, Revocations } from '#governance';
import { Database } from '../database';
import { oldestColumn } from '../session-row';

type Counts<Name extends string> = [Record<Name, number>];

/** How many stored events of the `sessions` row `s` lie outside the window. */
function outsideSql(window: RetentionWindow, nowMs: number): string {
  const cutoff = cutoffMs(window, nowMs) ?? 0;
  const firstInside = (column: string) => `(
    SELECT ${column} FROM commits c
    WHERE s.active_at >= ${cutoff} AND c.session_hash = s.session_hash AND c.events > 0 AND c.at >= ${cutoff}
    ORDER BY c.last_seq LIMIT 1)`;
  const lastOutside =
    window.unit === 'event'
      ? firstInside('c.last_seq - c.events')
      : `(SELECT g.last_seq - g.events FROM commits g
          WHERE g.session_hash = s.session_hash AND g.events > 0 AND g.generation = ${firstInside('c.generation')}
          ORDER BY g.last_seq LIMIT 1)`;
  return `CASE WHEN s.${oldestColumn[window.unit]} < ${cutoff}
    THEN coalesce(${lastOutside}, s.last_seq) - s.removed_through ELSE 0 END`;
}

const total = (sql: string) => `coalesce(sum(${sql}), 0)::bigint`;

const SHARED_AT_ONCE = 500;
const LOOKED_UP_AT_ONCE = 16;
const SHARED = `
  SELECT session_hash, principal, profile->'shareLinks' AS "shareLinks" FROM sessions
  WHERE tenant_hash = $1 AND session_hash > $2 AND json_array_length(profile->'shareLinks') > 0
  ORDER BY session_hash LIMIT ${SHARED_AT_ONCE}`;

type Shared = { session_hash: string; principal: string; shareLinks: ShareLink[] };

/** Counts what policies do to a tenant. That takes its commits, which no tenant-wide reader sees. */
@Injectable()
export class PolicyImpact {
  constructor(
    private readonly database: Database,
    private readonly revocations: Revocations,
  ) {}

  /** The stored events that lie outside `window`, of the tenant or of one principal. */
  async outside(key: TenantKey | OwnerKey, window: RetentionWindow, nowMs: number) {
    const [column, hash] = 'ownerHash' in key ? ['owner_hash', key.ownerHash] : ['tenant_hash', key.tenantHash];
    const count = `
      SELECT count(*) AS sessions_affected, ${total(outsideSql(window, nowMs))} AS events_affected
      FROM sessions s WHERE s.${column} = $1 AND s.${oldestColumn[window.unit]} < $2`;
    const values = [hash, cutoffMs(window, nowMs) ?? 0];
    return (await this.database.queryFor<Counts<'sessions_affected' | 'events_affected'>>(key, count, values))[0];
  }

  async difference(tenant: TenantKey, before: PolicyInForce, after: PolicyInForce, nowMs: number) {
    return {
      ...(await this.history(tenant, before, after, nowMs)),
      ...(await this.shares(tenant, before.policy.max_share_days, after.policy.max_share_days, nowMs)),
      ...(await this.quota(tenant, before.policy.max_sessions_per_principal, after.policy.max_sessions_per_principal)),
    };
  }

  /** Session by session: with another `unit`, one can lose events while the next gets some back. */
  private async history(tenant: TenantKey, before: PolicyInForce, after: PolicyInForce, nowMs: number) {
    const ledgerCutoff = ({ policy }: PolicyInForce) => Math.floor(nowMs - policy.retention.ledger_ttl_days * DAY_MS);
    const count = `
      WITH each AS MATERIALIZED (
        SELECT ${outsideSql(before.policy.retention, nowMs)} AS was_hidden, ${outsideSql(before.window, nowMs)} AS was_due,
          ${outsideSql(after.policy.retention, nowMs)} AS hidden, ${outsideSql(after.window, nowMs)} AS due,
          s.ledger_since >= $2 AND s.ledger_since < $3 AS forgotten
        FROM sessions s WHERE s.tenant_hash = $1)
      SELECT count(*) FILTER (WHERE hidden > was_hidden OR due > was_due OR forgotten) AS sessions,
        ${total('greatest(hidden - was_hidden, 0) + greatest(least(due, was_hidden) - was_due, 0)')} AS events,
        ${total('greatest(hidden - was_hidden, 0)')} AS events_hidden,
        ${total('greatest(was_hidden - hidden, 0)')} AS events_restored,
        ${total('greatest(due - was_due, 0)')} AS events_destroyed,
        ${total('hidden - due')} AS events_in_grace,
        count(*) FILTER (WHERE forgotten) AS sessions_forgotten
      FROM each`;
    type Found = Counts<
      'sessions' | 'sessions_forgotten' | 'events' | `events_${'hidden' | 'restored' | 'destroyed' | 'in_grace'}`
    >;
    const values = [tenant.tenantHash, ledgerCutoff(before), ledgerCutoff(after)];
    return (await this.database.queryFor<Found>(tenant, count, values))[0];
  }

  private async shares(tenant: TenantKey, beforeDays: number, afterDays: number, nowMs: number) {
    const counts = { shares_suspended: 0, shares_restored: 0 };
    if (beforeDays === afterDays) return counts;
    for await (const link of this.lastingShares(tenant, nowMs)) {
      const [worked, works] = [beforeDays, afterDays].map((days) => shareEndMs(link, days) > nowMs);
      if (worked !== works) counts[works ? 'shares_restored' : 'shares_suspended'] += 1;
    }
    return counts;
  }

  private async *lastingShares(tenant: TenantKey, nowMs: number): AsyncGenerator<ShareLink> {
    const lastingOf = ({ principal, shareLinks }: Shared) =>
      this.revocations.lastingAmong({ principal, ...tenant }, shareLinks, nowMs);
    for (let after: string | undefined = ''; after !== undefined;) {
      const rows: Shared[] = await this.database.queryFor(tenant, SHARED, [tenant.tenantHash, after]);
      yield* (await pMap(rows, lastingOf, { concurrency: LOOKED_UP_AT_ONCE })).flat();
      after = rows[SHARED_AT_ONCE - 1]?.session_hash;
    }
  }

  private async quota(tenant: TenantKey, before: number, after: number) {
    if (after >= before) return { principals_at_limit: 0 };
    const count = `
      SELECT count(*) AS principals_at_limit FROM (
        SELECT FROM sessions WHERE tenant_hash = $1 GROUP BY owner_hash HAVING count(*) >= $3 AND count(*) < $2) reached`;
    const values = [tenant.tenantHash, before, after];
    return (await this.database.queryFor<Counts<'principals_at_limit'>>(tenant, count, values))[0];
  }
}
