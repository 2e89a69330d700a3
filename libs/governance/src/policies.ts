import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { Bucket, buckets, Bus } from '#broker';
import {
  destructionWindow,
  digest,
  effectivePolicy,
  orThrow,
  patchPolicy,
  type Policy,
  type PolicyOverrides,
  type PolicyPatch,
  Refused,
  refuseStalePolicy,
  type RetentionWindow,
  retire,
  type TenantAddress,
  type TenantKey,
} from '#domain';
import { GovernanceSettings } from './governance-settings';
import { type PolicyRecord, policyRecord } from './policy-record';

const DEPLOYMENT = 'deployment';
const NO_RECORD: PolicyRecord = { overrides: {}, former: [] };

export const TENANT_KEY_PREFIX = 'tenant.';

const keyOf = (tenant: TenantAddress) => TENANT_KEY_PREFIX + tenant.tenantHash;

const hasOwnSettings = ({ overrides, maxBytes }: PolicyRecord) =>
  maxBytes !== undefined || Object.keys(overrides).length > 0;

/** No record is ever removed, so it keeps the tenant's name only while there is something to list. */
const named = (record: PolicyRecord, tenant: string): PolicyRecord => ({
  ...record,
  tenant: hasOwnSettings(record) ? tenant : undefined,
});

function patched({ overrides }: PolicyRecord, patch: PolicyPatch, ifMatch: string | undefined): PolicyOverrides {
  const stale = refuseStalePolicy(overrides, ifMatch);
  if (stale) throw new Refused(stale);
  return orThrow(patchPolicy(overrides, patch));
}

/** A policy, and the window that a sweep destroys by under it. */
export interface PolicyInForce {
  readonly policy: Policy;
  readonly window: RetentionWindow;
}

/** Fails closed: a policy that cannot be read is an `Outage`, never the default. */
@Injectable()
export class Policies {
  private readonly resolved = new WeakMap<PolicyRecord, Policy>();
  readonly bucket: Bucket<PolicyRecord>;
  private readonly deploymentTtlDays: number | null;

  constructor(bus: Bus, settings: GovernanceSettings) {
    this.deploymentTtlDays = settings.messageTtlDays;
    this.bucket = new Bucket(bus, buckets.policies, policyRecord, 'boundary_unavailable');
  }

  async of(tenant: TenantAddress): Promise<Policy> {
    return this.resolve((await this.bucket.get(keyOf(tenant), tenant.tenantHash)) ?? NO_RECORD);
  }

  /** Undefined if the operator has set none for this tenant, and null if that is "no limit". */
  async maxBytesOf(tenant: TenantAddress): Promise<number | null | undefined> {
    return (await this.bucket.get(keyOf(tenant), tenant.tenantHash))?.maxBytes;
  }

  async setMaxBytes(tenant: string, maxBytes: number | null | undefined): Promise<void> {
    const key = keyOf({ tenantHash: digest(tenant) });
    await this.bucket.update(key, (current) => named({ ...(current ?? NO_RECORD), maxBytes }, tenant));
  }

  /** For a command, which may lack the services' settings: the default window is the one that they last ran with. */
  async describe(address: TenantAddress) {
    const record = (await this.bucket.get(keyOf(address), address.tenantHash)) ?? NO_RECORD;
    const deployment = (await this.bucket.get(DEPLOYMENT)) ?? NO_RECORD;
    return {
      tenant: record.tenant,
      maxBytes: record.maxBytes,
      hasOwnSettings: hasOwnSettings(record),
      policy: effectivePolicy(record.overrides, this.resolve(deployment).retention.message_ttl_days),
    };
  }

  async overridesOf(tenant: TenantKey): Promise<PolicyOverrides> {
    return ((await this.bucket.read(keyOf(tenant))) ?? NO_RECORD).overrides;
  }

  /** What is in force, and what would be after `patch`. */
  async preview(tenant: TenantKey, patch: PolicyPatch, ifMatch?: string) {
    const record = (await this.bucket.read(keyOf(tenant))) ?? NO_RECORD;
    const changed = this.change(record, patched(record, patch, ifMatch));
    const deployment = await this.bucket.read(DEPLOYMENT);
    const nowMs = Date.now();
    return { before: this.inForce(record, deployment, nowMs), after: this.inForce(changed, deployment, nowMs), nowMs };
  }

  async patch(
    tenant: TenantKey,
    patch: PolicyPatch,
    ifMatch?: string,
  ): Promise<{ before: PolicyOverrides; after: PolicyOverrides }> {
    let before = NO_RECORD.overrides;
    const updated = await this.bucket.update(keyOf(tenant), (current) => {
      const record = current ?? NO_RECORD;
      before = record.overrides;
      const changed = this.change(record, patched(record, patch, ifMatch));
      return changed === record ? record : named(changed, tenant.tenant);
    });
    return { before, after: updated.overrides };
  }

  /** Lets sweeps notice that the deployment's default has been shortened, and give it the same grace. */
  async recordDeploymentDefault(): Promise<void> {
    const overrides = { retention: { message_ttl_days: this.deploymentTtlDays } };
    await this.bucket.update(DEPLOYMENT, (current) => this.replace(current ?? { overrides, former: [] }, overrides));
  }

  /** What a sweep goes by. Never from the cache: a typo that has been corrected must not be acted on. */
  async forSweep(tenant: TenantAddress, nowMs: number): Promise<{ window: RetentionWindow; ledgerTtlDays: number }> {
    const [record, deployment] = await Promise.all([this.bucket.read(keyOf(tenant)), this.bucket.read(DEPLOYMENT)]);
    const { policy, window } = this.inForce(record ?? NO_RECORD, deployment, nowMs);
    return { window, ledgerTtlDays: policy.retention.ledger_ttl_days };
  }

  private inForce(record: PolicyRecord, deployment: PolicyRecord | null, nowMs: number): PolicyInForce {
    const policy = this.resolve(record);
    const { retention } = policy;
    const inheritedUntilMs = retention.source === 'deployment_default' ? Infinity : (record.inheritedUntilMs ?? 0);
    const defaults = deployment
      ? [...deployment.former, { ...this.resolve(deployment).retention, untilMs: nowMs }]
      : [];
    const inherited = defaults.map((window) => ({ ...window, untilMs: Math.min(window.untilMs, inheritedUntilMs) }));
    return { policy, window: destructionWindow(retention, [...record.former, ...inherited], nowMs) };
  }

  private change(record: PolicyRecord, overrides: PolicyOverrides): PolicyRecord {
    if (isDeepStrictEqual(JSON.parse(JSON.stringify(overrides)), record.overrides)) return record;
    const inherited = this.resolve(record).retention.source === 'deployment_default';
    const inheritedUntilMs = inherited ? Date.now() : record.inheritedUntilMs;
    return { ...this.replace(record, overrides), inheritedUntilMs, maxBytes: record.maxBytes };
  }

  private replace(record: PolicyRecord, overrides: PolicyOverrides): PolicyRecord {
    const before = this.resolve(record).retention;
    const after = effectivePolicy(overrides, this.deploymentTtlDays).retention;
    const same = before.message_ttl_days === after.message_ttl_days && before.unit === after.unit;
    return { overrides, former: same ? record.former : retire(record.former, before, Date.now()) };
  }

  private resolve(record: PolicyRecord): Policy {
    let policy = this.resolved.get(record);
    if (!policy) this.resolved.set(record, (policy = effectivePolicy(record.overrides, this.deploymentTtlDays)));
    return policy;
  }
}
