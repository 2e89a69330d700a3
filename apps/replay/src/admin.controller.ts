import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { ProjectionLag, SessionLists } from '#projections';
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
  async principal(@Payload() { grant }: Call<'admin.principal.get'>) {
    await this.lag.requireCaughtUp(grant.owner);
    return this.lists.summaryOf(grant.owner);
  }

  @Operation('admin.principal.export')
  export(@Payload() call: AuditedCall<'admin.principal.export'>) {
    return this.exporter.page(call);
  }
}
