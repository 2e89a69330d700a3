/** The deployment's defaults for every tenant. */
export abstract class GovernanceSettings {
  abstract readonly messageTtlDays: number | null;
  abstract readonly auditTtlDays: number;
  abstract readonly feedTtlDays: number;
  abstract readonly tenantMaxBytes: number | null;
}
