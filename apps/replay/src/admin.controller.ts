import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { Policies } from '#governance';
import { PolicyImpact, ProjectionLag, SessionLists } from '#projections';
import { type AuditedCall, type Call, Operation } from '#runtime';
import { PrincipalExport } from './principal-export';
import { SessionListing } from './session-listing';
import { TenantStats } from './tenant-stats';

@Controller()
export class AdminController {
  constructor(
    private readonly listing: SessionListing,
    private readonly lists: SessionLists,
    private readonly lag: ProjectionLag,
    private readonly policies: Policies,
    private readonly impact: PolicyImpact,
    private readonly tenantStats: TenantStats,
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
  stats(@Payload() { grant, request: { hours = 24 } }: Call<'admin.stats'>) {
    return this.tenantStats.of(grant.tenant, hours);
  }

  /** From a projection that lags, zeros would claim that an erasure is complete when it has hardly begun. */
  @Operation('admin.principal.get')
  async principal(@Payload() { grant: { tenant, owner } }: Call<'admin.principal.get'>) {
    await this.lag.requireCaughtUp(owner);
    const summary = await this.lists.summaryOf(owner);
    if (summary.sessions === 0) {
      const similar = await this.lists.principalsLike(tenant, owner.principal);
      return { ...summary, ...(similar.length > 0 && { similar }) };
    }
    const { retention } = await this.policies.of(owner);
    const { events_affected: hidden } = await this.impact.outside(owner, retention, Date.now());
    return { ...summary, ...(hidden > 0 && { hidden_events: hidden }) };
  }

  @Operation('admin.principal.export')
  export(@Payload() call: AuditedCall<'admin.principal.export'>) {
    return this.exporter.page(call);
  }
}
