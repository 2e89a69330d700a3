import { z } from 'zod';
import type { PolicyOverrides, PolicyPatch, RetentionPolicy } from '#domain';
import { EmptyRequest } from '../fields/common';
import { Field, fieldsOf, schemaOf } from '../fields/field';
import * as rules from '../fields/rules';
import { resetFields } from '../fields/settings';
import { count, emptyAnswer, named, retentionShape, sameAs } from '../shapes';
import { ADMIN, type Operations } from './spec';

class RetentionFields implements Partial<RetentionPolicy> {
  @Field(rules.duration(1), 'How long events are kept. Null for ever.', { onNull: 'keep' })
  message_ttl_days?: number | null;

  @Field(rules.oneOf('event', 'generation'), 'What expires: each event, or a generation whole.', { onNull: 'refuse' })
  unit?: 'event' | 'generation';

  @Field(rules.duration(24, { orZero: true }), 'How long a shorter window only hides.', { onNull: 'refuse' })
  prune_grace_hours?: number;

  @Field(rules.duration(1), 'How long a session without events is remembered.', { onNull: 'refuse' })
  ledger_ttl_days?: number;
}

class TenantResetFields extends resetFields('refuse') {
  @Field(rules.boolean, 'Spare bound sessions the daily and idle resets. Needs `max_age_seconds`.', {
    onNull: 'refuse',
  })
  exempt_bound?: boolean;
}

class GetPolicyRequest {
  @Field(rules.oneOf('etag'), 'Add the ETag to the answer, for a caller that sees no headers.')
  include?: 'etag';
}

class PolicyFields implements PolicyPatch {
  @Field(rules.object(RetentionFields), 'Null removes the override.', { onNull: 'keep' })
  retention?: PolicyPatch['retention'];

  @Field(rules.object(TenantResetFields), 'Null removes the override.', { onNull: 'keep' })
  reset?: PolicyPatch['reset'];

  @Field(rules.integer(1), 'Null removes the override.', { onNull: 'keep' })
  max_sessions_per_principal?: number | null;

  @Field(rules.duration(1, { orZero: true }), 'The longest life of a share. 0 forbids shares, and suspends all.', {
    onNull: 'keep',
  })
  max_share_days?: number | null;

  @Field(rules.boolean, 'False turns search off, and destroys its index. Null removes the override.', {
    onNull: 'keep',
  })
  search?: boolean | null;
}

class PutPolicyRequest extends PolicyFields {
  @Field(rules.text(1, 1024), 'Only if the overrides still have this ETag.')
  if_match?: string;

  @Field(rules.boolean, 'Change nothing, and count what the policy would put outside the window.')
  dry_run?: boolean;

  @Field(rules.oneOf('change'), 'With `dry_run`: add what would differ from the policy in force.')
  include?: 'change';
}

const policy = named(
  'Policy',
  z.object({
    retention: retentionShape.omit({ retained_since: true }).extend({
      unit: z.enum(['event', 'generation']),
      prune_grace_hours: z.number(),
      ledger_ttl_days: z.number(),
    }),
    reset: z.object({
      mode: z.enum(['daily', 'idle', 'none']),
      at_hour: count,
      time_zone: z.string(),
      idle_seconds: z.number().nullable(),
      max_age_seconds: z.number().nullable(),
      exempt_bound: z.boolean(),
    }),
    max_sessions_per_principal: count,
    max_share_days: z.number(),
    search: z.boolean(),
  }),
);

const members = schemaOf(fieldsOf(PolicyFields));
const overrides = named('PolicyOverrides', sameAs<PolicyOverrides>(members));
const tagged = { ...members, properties: { ...(members.properties as object), etag: { type: 'string' } } };

const difference = named(
  'PolicyDifference',
  z.object({
    policy,
    sessions: count.describe('Those that have events hidden or destroyed, or are forgotten.'),
    events: count.describe('Those that are hidden, destroyed, or both.'),
    events_hidden: count.describe('Readable now, and not afterwards.'),
    events_restored: count.describe('Hidden now, and readable afterwards.'),
    events_destroyed: count.describe('Safe now, and destroyed by the next sweep afterwards.'),
    events_in_grace: count.describe('All that are hidden afterwards, and that a longer window can still bring back.'),
    sessions_forgotten: count.describe('Ledger entries that the next sweep drops.'),
    shares_suspended: count,
    shares_restored: count,
    principals_at_limit: count.describe('They can create a session now, and not afterwards.'),
  }),
);

const impact = named(
  'PolicyImpact',
  z.object({ sessions_affected: count, events_affected: count, change: difference.optional() }),
);

export const policyOperations = {
  'policy.get': {
    service: 'retention',
    access: { scope: 'any' },
    request: EmptyRequest,
    answer: policy,
    http: { route: 'GET /v1/policy', summary: 'View the effective policy' },
  },
  'admin.policy.get': {
    service: 'retention',
    access: ADMIN,
    request: GetPolicyRequest,
    answer: named('TaggedPolicyOverrides', sameAs<PolicyOverrides & { etag?: string }>(tagged)),
    http: { route: 'GET /v1/admin/policy', summary: "View the tenant's overrides" },
  },
  'admin.policy.put': {
    service: 'retention',
    access: ADMIN,
    request: PutPolicyRequest,
    answer: named('PolicyChange', z.union([overrides, impact])),
    http: { route: 'PUT /v1/admin/policy', summary: "Change the tenant's overrides, or try a change" },
    auditsItself: true,
    usesReserve: true,
  },
  'admin.sweep': {
    service: 'retention',
    access: ADMIN,
    request: EmptyRequest,
    answer: emptyAnswer,
    http: { route: 'POST /v1/admin/sweep', summary: 'Start the next sweep now', status: 202 },
    usesReserve: true,
  },
} satisfies Operations;
