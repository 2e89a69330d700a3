import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { retentionView } from '#contracts';
import { Policies } from '#governance';
import { ProjectionLag, Statistics } from '#projections';
import { type AuditedCall, type Call, Operation } from '#runtime';
import { PruneSweep } from './prune-sweep';

@Controller()
export class PolicyController {
  constructor(
    private readonly policies: Policies,
    private readonly statistics: Statistics,
    private readonly lag: ProjectionLag,
    private readonly sweeps: PruneSweep,
  ) {}

  @Operation('policy.get')
  async effective(@Payload() { grant }: Call<'policy.get'>) {
    const policy = await this.policies.of(grant.caller);
    return { ...policy, retention: { ...policy.retention, policy: retentionView(policy, null, Date.now()).policy } };
  }

  @Operation('admin.policy.get')
  overrides(@Payload() { grant }: Call<'admin.policy.get'>) {
    return this.policies.overridesOf(grant.tenant);
  }

  @Operation('admin.sweep')
  sweep(@Payload() { grant }: Call<'admin.sweep'>) {
    this.sweeps.request(grant.tenant);
    return {};
  }

  @Operation('admin.policy.put')
  async put(@Payload() { grant, request, audit }: AuditedCall<'admin.policy.put'>) {
    const { policies } = this;
    const { dry_run, ...patch } = request;
    const { retention } = await policies.preview(grant.tenant, patch);
    audit.note({ requested: patch });
    if (!dry_run) {
      await audit.begin();
      const changed = await policies.patch(grant.tenant, patch);
      audit.note(changed);
      return changed.after;
    }

    await audit.begin({ action: 'admin.policy.dry_run' }, 'audit');
    await this.lag.requireCaughtUp(grant.tenant);
    const impact = await this.statistics.outside(grant.tenant, retention, Date.now());
    audit.note(impact);
    return impact;
  }
}
