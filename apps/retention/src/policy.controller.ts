import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { policyView } from '#contracts';
import { invalid, policyTag, Refused } from '#domain';
import { Policies } from '#governance';
import { PolicyImpact, ProjectionLag } from '#projections';
import { type AuditedCall, type Call, Operation } from '#runtime';
import { PruneSweep } from './prune-sweep';

@Controller()
export class PolicyController {
  constructor(
    private readonly policies: Policies,
    private readonly impact: PolicyImpact,
    private readonly lag: ProjectionLag,
    private readonly sweeps: PruneSweep,
  ) {}

  @Operation('policy.get')
  async effective(@Payload() { grant }: Call<'policy.get'>) {
    return policyView(await this.policies.of(grant.caller));
  }

  @Operation('admin.policy.get')
  async overrides(@Payload() { grant, request }: Call<'admin.policy.get'>) {
    const overrides = await this.policies.overridesOf(grant.tenant);
    return { ...overrides, ...(request.include && { etag: policyTag(overrides) }) };
  }

  @Operation('admin.sweep')
  sweep(@Payload() { grant }: Call<'admin.sweep'>) {
    this.sweeps.request(grant.tenant);
    return {};
  }

  @Operation('admin.policy.put')
  async put(@Payload() { grant, request, audit }: AuditedCall<'admin.policy.put'>) {
    const { policies } = this;
    const { dry_run, include, if_match, ...patch } = request;
    if (include && !dry_run) throw new Refused(invalid('include goes only with dry_run.'));
    audit.note({ requested: patch });
    const { before, after, nowMs } = await policies.preview(grant.tenant, patch, if_match);
    if (!dry_run) {
      await audit.begin();
      const changed = await policies.patch(grant.tenant, patch, if_match);
      audit.note(changed);
      return changed.after;
    }

    await audit.begin({ action: 'admin.policy.dry_run' }, 'audit');
    await this.lag.requireCaughtUp(grant.tenant);
    const impact = await this.impact.outside(grant.tenant, after.policy.retention, nowMs);
    audit.note(impact);
    if (!include) return impact;
    const difference = await this.impact.difference(grant.tenant, before, after, nowMs);
    return { ...impact, change: { policy: policyView(after.policy), ...difference } };
  }
}
