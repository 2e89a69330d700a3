import { z } from 'zod';
import { After, Limit } from '../fields/common';
import { Field } from '../fields/field';
import * as rules from '../fields/rules';
import { count, named, paging, timestamp } from '../shapes';
import { ListRequest, sessionList } from './sessions';
import { ADMIN, type Operations } from './spec';

export const MOST_STATS_HOURS = 31 * 24;

class AdminListRequest extends ListRequest {
  @Field(rules.boolean, 'Only sessions with, or without, a legal hold.')
  hold?: boolean;
}

class StatsRequest {
  @Field(rules.integer(1, MOST_STATS_HOURS), 'How far back the activity goes; 24 by default.')
  hours?: number;
}

class AuditRequest {
  @Field(rules.name, 'Only entries about this principal.')
  principal?: string;

  @Field(rules.ref, 'Only entries about this ref.')
  ref?: string;

  @Field(rules.name, 'Only what this principal did.')
  actor?: string;

  @Field(rules.name, 'Only entries of this operation.')
  action?: string;

  @Field(rules.time, 'Only entries from this time on.')
  since?: string;

  @Limit()
  limit?: number;

  @After()
  after?: string;
}

const shard = z.object({
  shard: count,
  position: count,
  log_position: count,
  lag: count,
  rebuilding: z.boolean(),
  mending: z.boolean(),
});

const stats = named(
  'Stats',
  z.object({
    sessions: z.object({ total: count, retained: count, partial: count, aged_out: count, unknown: count, held: count }),
    usage: z
      .object({ bytes: count, max_bytes: count.nullable() })
      .describe('The bytes of the commits that the tenant retains, and its quota.'),
    activity: z.object({
      bucket_seconds: count,
      points: z.array(z.object({ at: timestamp, events: count, bytes: count })),
    }),
    top_principals: z.array(z.object({ principal: z.string(), sessions: count, events: count, bytes: count })),
    projection: z.object({ lag: count, shards: z.array(shard) }).describe("Positions count the tenant's own commits."),
    last_sweep: z
      .object({
        started_at: timestamp,
        finished_at: timestamp,
        sessions_pruned: count,
        events_pruned: count,
        sessions_forgotten: count,
      })
      .nullable(),
    stale: z.boolean(),
  }),
);

/** `failed` is an outage or a bug, after which some of the action may have happened. */
export const AUDIT_OUTCOMES = ['ok', 'denied', 'refused', 'failed'] as const;

const auditEntry = z.object({
  at: timestamp,
  actor: z.string().describe("The token's subject."),
  token_id: z.string().nullable(),
  action: z.string(),
  principal: z.string().nullable().describe('For whom, or to whom, it was done.'),
  ref: z.string().nullable(),
  outcome: z
    .enum([...AUDIT_OUTCOMES, 'unknown'])
    .describe('`unknown` while the call runs, if a crash cut it off, and for entries that 0.1.0 wrote.'),
  code: z.string().nullable().describe("The error's code, unless the outcome is `ok` or `unknown`."),
  details: z.record(z.string(), z.unknown()).describe('What was asked for and done. Its members depend on the action.'),
});

export const overviewOperations = {
  'admin.sessions.list': {
    service: 'replay',
    access: ADMIN,
    request: AdminListRequest,
    answer: sessionList,
    http: { route: 'GET /v1/admin/sessions', summary: "List the tenant's sessions" },
    paged: true,
  },
  'admin.stats': {
    service: 'replay',
    access: ADMIN,
    request: StatsRequest,
    answer: stats,
    http: { route: 'GET /v1/admin/stats', summary: "View the tenant's statistics" },
  },
  'admin.audit': {
    service: 'replay',
    access: ADMIN,
    request: AuditRequest,
    answer: named('AuditList', z.object({ entries: z.array(auditEntry), ...paging })),
    http: { route: 'GET /v1/admin/audit', summary: 'Search the audit trail, newest first' },
    paged: true,
  },
} satisfies Operations;
