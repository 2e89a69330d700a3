import { fieldsOf, operations, type Schema, schemaOf, statusOf } from '#contracts';

const text: Schema = { type: 'string' };
const count: Schema = { type: 'integer' };
const number: Schema = { type: 'number' };
const flag: Schema = { type: 'boolean' };
const time: Schema = { type: 'string', format: 'date-time' };
const oneOf = (...values: string[]): Schema => ({ type: 'string', enum: values });
const orNull = (schema: Schema): Schema => ({
  ...schema,
  nullable: true,
  ...(Array.isArray(schema.enum) && { enum: [...(schema.enum as string[]), null] }),
});
const list = (items: Schema): Schema => ({ type: 'array', items });
const named = (name: string): Schema => ({ $ref: `#/components/schemas/${name}` });
const object = (required: Record<string, Schema>, optional: Record<string, Schema> = {}): Schema => ({
  type: 'object',
  properties: { ...required, ...optional },
  ...(Object.keys(required).length > 0 && { required: Object.keys(required) }),
});

const paging = { next_cursor: orNull(text), has_more: flag };
const missing = orNull(object({ from_seq: count, to_seq: count }));
const availability = oneOf('retained', 'partial', 'aged_out', 'unknown');
const window = { policy: oneOf('window', 'never_prune', 'unknown'), message_ttl_days: orNull(number) };
const source = oneOf('legal_hold', 'tenant_override', 'deployment_default');
const retention = object({ ...window, retained_since: orNull(time), source });
const takeovers = ['user_turn', 'foreign_write', 'new_holder', 'reset', 'erased'];
const resetReason = oneOf('daily', 'idle', 'max_age', 'manual', 'erased');
const policyFields = [...fieldsOf(operations['admin.policy.put'].request)].filter(([name]) => name !== 'dry_run');
const resetOverrides = fieldsOf(operations['session.put'].request).get('reset')?.schema ?? {};
const page = {
  ref: text,
  session_id: orNull(text),
  generation: orNull(count),
  availability,
  reason: orNull(oneOf('outside_retention_window', 'erased', 'start_unknown', 'session_not_found')),
  missing,
  session_started_at: orNull(time),
  retention,
  ...paging,
};

/** The bodies of answers. A test holds real answers against them. */
export const answers = {
  Problem: object(
    { type: text, title: text, status: count, code: oneOf(...Object.keys(statusOf)), detail: text, retryable: flag },
    {
      last_seq: count,
      generation: count,
      holder: text,
      expires_at: time,
      reason: oneOf(...takeovers, 'boundary_unavailable', 'query_failed', 'no_such_route'),
      missing,
      resume_cursor: orNull(text),
      limit: count,
      availability: oneOf('unknown'),
    },
  ),
  Empty: object({}),
  AppendReceipt: object({
    session_id: text,
    generation: count,
    first_seq: count,
    last_seq: count,
    cursor: text,
    replayed: flag,
  }),
  Event: object(
    { seq: count, cursor: text, generation: count, at: time, type: text, data: { description: 'Any JSON value.' } },
    { role: text, id: text, system: flag },
  ),
  EventPage: object({ ...page, events: list(named('Event')) }, { last_reset: resetReason }),
  MessagePage: object({ ...page, messages: list(named('Event')) }, { last_reset: resetReason }),
  ReadToken: object({ token: text, expires_at: time }),
  Session: object(
    {
      ref: text,
      principal: text,
      session_id: text,
      generation: count,
      last_seq: count,
      labels: { type: 'object', additionalProperties: text },
      reset: resetOverrides,
      started_at: orNull(time),
      last_event_at: orNull(time),
      expires_at: orNull(time),
      lease: orNull(object({ holder: text, expires_at: time, start_cursor: text })),
      hold: flag,
      erasure: orNull(oneOf('pending', 'done')),
      availability,
      retention,
    },
    { hold_reason: orNull(text) },
  ),
  SessionList: object({ sessions: list(named('Session')), ...paging, stale: flag }),
  Erasure: object({ erasure: oneOf('pending') }),
  GenerationList: object({
    generations: list(
      object({
        generation: count,
        session_id: text,
        first_seq: orNull(count),
        last_seq: orNull(count),
        started_at: time,
        ended_at: orNull(time),
        reason: orNull(resetReason),
      }),
    ),
    ...paging,
  }),
  LeaseList: object({
    leases: list(
      object({
        epoch: count,
        holder: text,
        acquired_at: time,
        ended_at: orNull(time),
        reason: orNull(oneOf(...takeovers, 'expired', 'released')),
      }),
    ),
    ...paging,
  }),
  LeaseGrant: object({
    lease: text,
    epoch: count,
    expires_at: time,
    generation: count,
    last_seq: count,
    start_cursor: text,
  }),
  Policy: object({
    retention: object({
      ...window,
      source,
      unit: oneOf('event', 'generation'),
      prune_grace_hours: number,
      ledger_ttl_days: number,
    }),
    reset: object({
      mode: oneOf('daily', 'idle', 'none'),
      at_hour: count,
      time_zone: text,
      idle_seconds: orNull(number),
      max_age_seconds: orNull(number),
      exempt_bound: flag,
    }),
    max_sessions_per_principal: count,
  }),
  PolicyOverrides: schemaOf(policyFields),
  PolicyChange: { oneOf: [named('PolicyOverrides'), object({ sessions_affected: count, events_affected: count })] },
  Stats: object({
    sessions: object({ total: count, retained: count, partial: count, aged_out: count, unknown: count, held: count }),
    usage: object({ bytes: count, max_bytes: orNull(count) }),
    activity: object({ bucket_seconds: count, points: list(object({ at: time, events: count, bytes: count })) }),
    top_principals: list(object({ principal: text, sessions: count, events: count, bytes: count })),
    projection: object({
      lag: count,
      shards: list(
        object({ shard: count, position: count, log_position: count, lag: count, rebuilding: flag, mending: flag }),
      ),
    }),
    last_sweep: orNull(
      object({
        started_at: time,
        finished_at: time,
        sessions_pruned: count,
        events_pruned: count,
        sessions_forgotten: count,
      }),
    ),
    stale: flag,
  }),
  Principal: object({ sessions: count, held: count, erasures_pending: count }),
  PrincipalErasure: object({ erased: count, held: count }, { damaged: count }),
  AuditList: object({
    entries: list(
      object({
        at: time,
        actor: text,
        action: text,
        principal: orNull(text),
        ref: orNull(text),
        token_id: orNull(text),
        outcome: oneOf('ok', 'denied', 'refused', 'failed', 'unknown'),
        code: orNull(text),
        details: { type: 'object' },
      }),
    ),
    ...paging,
  }),
} satisfies Record<string, Schema>;
