import type { PolicyPatch, RetentionPolicy } from '#domain';
import { After, Limit } from './common';
import { Field } from './field';
import * as rules from './rules';
import { ListRequest } from './sessions';
import { resetFields } from './settings';

export const MOST_STATS_HOURS = 31 * 24;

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

export class PutPolicyRequest implements PolicyPatch {
  @Field(rules.object(RetentionFields), 'Null removes the override.', { onNull: 'keep' })
  retention?: PolicyPatch['retention'];

  @Field(rules.object(TenantResetFields), 'Null removes the override.', { onNull: 'keep' })
  reset?: PolicyPatch['reset'];

  @Field(rules.integer(1), 'Null removes the override.', { onNull: 'keep' })
  max_sessions_per_principal?: number | null;

  @Field(rules.boolean, 'Change nothing, and count what the policy would put outside the window.')
  dry_run?: boolean;
}

export class AdminListRequest extends ListRequest {
  @Field(rules.boolean, 'Only sessions with, or without, a legal hold.')
  hold?: boolean;
}

export class StatsRequest {
  @Field(rules.integer(1, MOST_STATS_HOURS), 'How far back the activity goes; 24 by default.')
  hours?: number;
}

export class PrincipalRequest {
  @Field(rules.name, 'The principal.', { required: true })
  principal!: string;
}

export class ErasePrincipalRequest extends PrincipalRequest {
  @Field(
    rules.boolean,
    'Also forget the sessions that are damaged beyond mending, unless one was last known to be held.',
  )
  force?: boolean;
}

export class ExportRequest extends PrincipalRequest {
  @Field(rules.text(0, 4096), 'The `next_cursor` of the page before.')
  after?: string;
}

export class LiftHoldRequest extends PrincipalRequest {
  @Field(rules.ref, "The session's name.", { required: true })
  ref!: string;
}

export class PlaceHoldRequest extends LiftHoldRequest {
  @Field(rules.holdReason, 'Why. Only admins see it.', { required: true })
  reason!: string;
}

export class RevokeRequest {
  @Field(rules.text(1, 1024), 'Revoke this one token.')
  jti?: string;

  @Field(rules.name, "Revoke all of this principal's tokens issued up to and in this second.")
  principal?: string;
}

export class AuditRequest {
  @Field(rules.name, 'Only entries about this principal.')
  principal?: string;

  @Field(rules.ref, 'Only entries about this ref.')
  ref?: string;

  @Field(rules.name, 'Only entries of this operation.')
  action?: string;

  @Field(rules.time, 'Only entries from this time on.')
  since?: string;

  @Limit()
  limit?: number;

  @After()
  after?: string;
}
