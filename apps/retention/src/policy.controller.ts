import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { retentionView } from '#contracts';
import { Statistics } from '#projections';
import { type AuditedCall, type Call, Operation, Platform, Storage } from '#runtime';
import { RetentionSweeps } from './retention-sweeps';

@Controller()
export class PolicyController {
  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly sweeps: RetentionSweeps,
  ) {}

  @Operation('policy.get')
  async effective(@Payload() { grant }: Call<'policy.get'>) {
    const policy = await this.platform.policies.of(grant.caller);
    return { ...policy, retention: { ...policy.retention, policy: retentionView(policy, null, Date.now()).policy } };
  }

  @Operation('admin.policy.get')
  overrides(@Payload() { grant }: Call<'admin.policy.get'>) {
    return this.platform.policies.overridesOf(grant.tenant);
  }

  @Operation('admin.sweep')
  sweep(@Payload() { grant }: Call<'admin.sweep'>) {
    this.sweeps.request(grant.tenant);
    return {};
  }

  @Operation('admin.policy.put')
  async put(@Payload() { grant, request, audit }: AuditedCall<'admin.policy.put'>) {
    const { policies } = this.platform;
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
    await this.storage.progress.requireCaughtUp(grant.tenant);
    const impact = await new Statistics(this.storage.database).outside(grant.tenant, retention, Date.now());
    audit.note(impact);
    return impact;
  }
}
