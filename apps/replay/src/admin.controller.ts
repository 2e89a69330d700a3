import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { timeOf } from '#contracts';
import { DAY_MS, limits } from '#domain';
import { AuditIndex, SessionLists, Statistics } from '#projections';
import { type Call, Operation, Platform, Storage } from '#runtime';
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
    return this.listing.list(call, (query) => this.lists.ofTenant(grant.tenant, { ...query, ...filters }));
  }

  @Operation('admin.stats')
  async stats(@Payload() { grant, request: { hours = 24 } }: Call<'admin.stats'>) {
    const { progress, database } = this.storage;
    const { retention } = await this.platform.policies.of(grant.caller);
    const stale = !(await progress.caughtUp());
    const shards = await progress.lags();
    const { sessions, activity, topPrincipals, lastSweep } = await new Statistics(database).of(
      grant.tenant,
      retention,
      hours,
      Date.now(),
    );
    return {
      sessions,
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
    await this.storage.progress.requireCaughtUp();
    return this.lists.summaryOf(grant.owner);
  }

  @Operation('admin.principal.export')
  export(@Payload() { grant, request }: Call<'admin.principal.export'>) {
    return this.exporter.page(grant.owner, request.after);
  }

  @Operation('admin.audit')
  async audit(@Payload() { grant, request }: Call<'admin.audit'>) {
    const { bus, audit, settings } = this.platform;
    const { principal, ref, action, since, limit = limits.defaultPageItems } = request;
    const sinceMs = Math.floor(Math.max(since ? Date.parse(since) : 0, Date.now() - settings.auditTtlDays * DAY_MS));
    const query = { principal, ref, action, sinceMs, limit: limit + 1, after: auditCursors.decode(request.after) };
    const found = await new AuditIndex(this.storage.database, bus, audit).search(grant.tenant, query);
    const { items, ...paging } = auditCursors.page(found, limit, ({ at, position }) => [at, position]);
    const entries = items.map((row) => ({
      at: timeOf(row.at),
      actor: row.actor,
      action: row.action,
      principal: row.principal,
      ref: row.ref,
    }));
    return { entries, ...paging };
  }
}
