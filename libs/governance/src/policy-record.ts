import { z } from 'zod';

const window = z.object({ message_ttl_days: z.number().nullable(), unit: z.enum(['event', 'generation']) });

export const storedResetOverrides = z
  .object({
    mode: z.enum(['daily', 'idle', 'none']),
    at_hour: z.number(),
    time_zone: z.string(),
    idle_seconds: z.number().nullable(),
    max_age_seconds: z.number().nullable(),
  })
  .partial();

/** A tenant's policy, or the default that the retention service last ran with. */
export const policyRecord = z.object({
  overrides: z.object({
    retention: window.extend({ prune_grace_hours: z.number(), ledger_ttl_days: z.number() }).partial().optional(),
    reset: storedResetOverrides.extend({ exempt_bound: z.boolean().optional() }).optional(),
    max_sessions_per_principal: z.number().optional(),
    max_share_days: z.number().optional(),
    search: z.boolean().optional(),
  }),
  /** Its key has only the hash. 0.1.0 did not record the name. */
  tenant: z.string().optional(),
  former: z.array(window.extend({ untilMs: z.number() })),
  /** When the tenant last stopped using the deployment's window. */
  inheritedUntilMs: z.number().optional(),
  /** The operator's override of the deployment's quota for each tenant. Null is no limit. */
  maxBytes: z.number().nullable().optional(),
});

export type PolicyRecord = z.output<typeof policyRecord>;
