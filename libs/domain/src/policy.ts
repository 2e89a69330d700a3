import { invalid, type Refusal } from './refusal';

export interface RetentionPolicy {
  readonly message_ttl_days: number | null;
  readonly unit: 'event' | 'generation';
  readonly prune_grace_hours: number;
  readonly ledger_ttl_days: number;
}

export interface ResetPolicy {
  readonly mode: 'daily' | 'idle' | 'none';
  readonly at_hour: number;
  readonly time_zone: string;
  readonly idle_seconds: number | null;
  readonly max_age_seconds: number | null;
  readonly exempt_bound: boolean;
}

export interface Policy {
  readonly retention: RetentionPolicy & { readonly source: 'tenant_override' | 'deployment_default' };
  readonly reset: ResetPolicy;
  readonly max_sessions_per_principal: number;
  readonly max_share_days: number;
  readonly search: boolean;
}

export interface PolicyOverrides {
  readonly retention?: Partial<RetentionPolicy>;
  readonly reset?: Partial<ResetPolicy>;
  readonly max_sessions_per_principal?: number;
  readonly max_share_days?: number;
  readonly search?: boolean;
}

export type PolicyPatch = { readonly [Member in keyof PolicyOverrides]?: PolicyOverrides[Member] | null };

/** What one session may set for itself. */
export type ResetOverrides = Partial<Omit<ResetPolicy, 'exempt_bound'>>;

const builtIn = {
  retention: { unit: 'event', prune_grace_hours: 24, ledger_ttl_days: 400 },
  reset: {
    mode: 'daily',
    at_hour: 4,
    time_zone: 'UTC',
    idle_seconds: null,
    max_age_seconds: null,
    exempt_bound: false,
  },
  max_sessions_per_principal: 100_000,
  max_share_days: 365,
  search: true,
} as const;

export function effectivePolicy(overrides: PolicyOverrides, deploymentTtlDays: number | null): Policy {
  return {
    retention: {
      message_ttl_days: deploymentTtlDays,
      ...builtIn.retention,
      ...overrides.retention,
      source: overrides.retention?.message_ttl_days === undefined ? 'deployment_default' : 'tenant_override',
    },
    reset: { ...builtIn.reset, ...overrides.reset },
    max_sessions_per_principal: overrides.max_sessions_per_principal ?? builtIn.max_sessions_per_principal,
    max_share_days: overrides.max_share_days ?? builtIn.max_share_days,
    search: overrides.search ?? builtIn.search,
  };
}

/** Replaces the members that the patch names. A null one goes back to the deployment's default. */
export function patchPolicy(overrides: PolicyOverrides, patch: PolicyPatch): PolicyOverrides | Refusal {
  const members = Object.entries({ ...overrides, ...patch }).filter(([, value]) => value !== null);
  const patched: PolicyOverrides = Object.fromEntries(members);
  const { reset } = effectivePolicy(patched, null);
  if (reset.exempt_bound && reset.max_age_seconds === null) {
    return invalid('reset.exempt_bound requires reset.max_age_seconds, or a bound session would never reset.');
  }
  return idleWithoutSeconds(reset, 'reset') ?? patched;
}

export function resetPolicyFor(tenant: ResetPolicy, overrides: ResetOverrides): ResetPolicy {
  // The tenant may have tightened its limit since the session chose its own.
  const maxAge = Math.min(tenant.max_age_seconds ?? Infinity, overrides.max_age_seconds ?? Infinity);
  return { ...tenant, ...overrides, max_age_seconds: maxAge === Infinity ? null : maxAge };
}

export function checkResetOverrides(tenant: ResetPolicy, overrides: ResetOverrides, path: string): Refusal | null {
  const limit = tenant.max_age_seconds;
  if (limit !== null && overrides.max_age_seconds !== undefined && (overrides.max_age_seconds ?? Infinity) > limit) {
    return invalid(`${path}.max_age_seconds can only shorten the tenant's ${limit}.`);
  }
  return idleWithoutSeconds(resetPolicyFor(tenant, overrides), path);
}

function idleWithoutSeconds(reset: ResetPolicy, path: string): Refusal | null {
  const lacking = reset.mode === 'idle' && reset.idle_seconds === null;
  return lacking ? invalid(`${path}.idle_seconds is required when ${path}.mode is "idle".`) : null;
}
