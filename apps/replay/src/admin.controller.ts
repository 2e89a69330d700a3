import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { timeOf } from '#contracts';
import { DAY_MS, limits } from '#domain';
import { SessionLists, Statistics } from '#projections';
import { type AuditedCall, type Call, Operation, Platform, Storage } from '#runtime';
import { ListCursor } from './list-cursor';
import { PrincipalExport } from './principal-export';
import { SessionListing } from './session-listing';

const auditCursors = new ListCursor('audit', ['number', 'number']);

@Controller()
export class AdminController {
  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly listing: SessionListing,
    private readonly lists: SessionLists,
    private readonly exporter: PrincipalExport,
  ) {}

  @Operation('admin.sessions.list')
  sessions(@Payload() call: Call<'admin.sessions.list'>) {
    const { grant, request } = call;
    const ownerHash = request.principal === undefined ? undefined : grant.owner.ownerHash;
    const filters = { ownerHash, hold: request.hold, includeErased: true };
    return this.listing.list(call, { ...grant.tenant, ownerHash }, (query) =>
      this.lists.ofTenant(grant.tenant, { ...query, ...filters }),
    );
  }

  @Operation('admin.stats')
  async stats(@Payload() { grant, request: { hours = 24 } }: Call<'admin.stats'>) {
    const { progress, database, byteQuota } = this.storage;
    const { retention } = await this.platform.policies.of(grant.caller);
    const stale = !(await progress.caughtUp(grant.tenant));
    const lags = await progress.lags();
    const {
      sessions,
      activity,
      topPrincipals,
      shards: stored,
      lastSweep,
    } = await new Statistics(database).of(grant.tenant, retention, hours, Date.now());
    // The log's own positions would tell how much other tenants write, so these count the tenant's commits.
    const shards = await Promise.all(
      lags.map(async ({ shard, position: checkpoint, rebuilding, mending }) => {
        const position = stored.find((each) => each.shard === shard)?.commits ?? 0;
        const lag = stale ? await this.platform.log.countAfter(grant.tenant, shard, checkpoint) : 0;
        return { shard, position, log_position: position + lag, lag, rebuilding, mending };
      }),
    );
    return {
      sessions,
      usage: {
        bytes: stored.reduce((sum, { bytes }) => sum + bytes, 0),
        max_bytes: await byteQuota.limitOf(grant.tenant),
      },
      activity: {
        bucket_seconds: activity.bucketSeconds,
        points: activity.points.map(({ at, events, bytes }) => ({ at: timeOf(at), events, bytes })),
      },
      top_principals: topPrincipals,
      projection: { lag: shards.reduce((sum, { lag }) => sum + lag, 0), shards },
      last_sweep: lastSweep && {
        started_at: timeOf(lastSweep.started_at),
        finished_at: timeOf(lastSweep.finished_at),
        sessions_pruned: lastSweep.sessions_pruned,
        events_pruned: lastSweep.events_pruned,
        sessions_forgotten: lastSweep.sessions_forgotten,
      },
      stale,
    };
  }

  /** From a projection that lags, zeros would claim that an erasure is complete when it has hardly begun. */
  @Operation('admin.principal.get')
  async principal(@Payload() { grant }: Call<'admin.principal.get'>) {
    await this.storage.progress.requireCaughtUp(grant.owner);
    return this.lists.summaryOf(grant.owner);
  }

  @Operation('admin.principal.export')
  export(@Payload() call: AuditedCall<'admin.principal.export'>) {
    return this.exporter.page(call);
  }

  @Operation('admin.audit')
  async audit(@Payload() { grant, request, audit }: AuditedCall<'admin.audit'>) {
    const { settings } = this.platform;
    const { principal, ref, action, since, limit = limits.defaultPageItems } = request;
    const sinceMs = Math.floor(Math.max(since ? Date.parse(since) : 0, Date.now() - settings.auditTtlDays * DAY_MS));
    const query = { principal, ref, action, sinceMs, limit: limit + 1, after: auditCursors.decode(request.after) };
    const found = await this.storage.auditIndex.search(grant.tenant, query);
    const { items, ...paging } = auditCursors.page(found, limit, ({ at, position }) => [at, position]);
    const entries = items.map((row) => ({
      at: timeOf(row.at),
      actor: row.actor,
      action: row.action,
      principal: row.principal,
      ref: row.ref,
      token_id: row.token_id,
      outcome: row.outcome ?? (row.id === audit.id ? 'ok' : 'unknown'),
      code: row.code,
      details: JSON.parse(row.details ?? '{}') as object,
    }));
    return { entries, ...paging };
  }
}
