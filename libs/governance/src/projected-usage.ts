import type { SessionKey, TenantAddress } from '#domain';

/** What Postgres has of a tenant, at one moment. */
export interface Usage {
  readonly bytes: number;
  /** By shard. */
  readonly checkpoints: ReadonlyMap<number, number>;
}

/** What the quotas ask of Postgres. */
export abstract class ProjectedUsage {
  abstract usageOf(tenant: TenantAddress): Promise<Usage>;

  /** Waits briefly for all that the tenant has written. */
  abstract caughtUp(tenant: TenantAddress): Promise<boolean>;

  /** How many sessions the key's owner has, or null while Postgres lacks some of the owner's writes. */
  abstract sessionsOf(key: SessionKey): Promise<number | null>;
}
