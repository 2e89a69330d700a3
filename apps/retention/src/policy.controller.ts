import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { retentionView } from '#contracts';
import { Statistics } from '#projections';
import { type Call, Operation, Platform, Storage } from '#runtime';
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
  sweep() {
    this.sweeps.hasten();
    return {};
  }

  @Operation('admin.policy.put')
  async put(@Payload() { grant, request }: Call<'admin.policy.put'>) {
    const { policies, audit } = this.platform;
    const { dry_run, ...patch } = request;
    const { retention } = await policies.preview(grant.tenant, patch);
    if (dry_run) await audit.record(grant.caller, 'admin.policy.dry_run', {}, 'audit');
    else await audit.record(grant.caller, 'admin.policy.put', {}, 'reserve');
    if (!dry_run) return policies.patch(grant.tenant, patch);

    await this.storage.progress.requireCaughtUp();
    return new Statistics(this.storage.database).outside(grant.tenant, retention, Date.now());
  }
}
