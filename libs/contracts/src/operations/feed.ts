import { z } from 'zod';
import { LEASE_END_REASONS, limits, RESET_REASONS, SECOND_MS } from '#domain';
import { EmptyRequest, Limit } from '../fields/common';
import { Field } from '../fields/field';
import * as rules from '../fields/rules';
import { count, named, timestamp } from '../shapes';
import { event } from './reads';
import { ADMIN, FEED, type Operations } from './spec';

export const CHANGE_KINDS = ['event', 'run_ended', 'reset', 'updated', 'redacted', 'removed', 'forgotten'] as const;
export type ChangeKind = (typeof CHANGE_KINDS)[number];

const feedCursor = rules.text(0, limits.feedCursorChars);

class FeedRequest {
  @Field(feedCursor, 'A cursor, or `now`. Without it, from the oldest change that is retained.')
  after?: string;

  @Field(rules.repeatable(rules.oneOf(...CHANGE_KINDS)), 'Only changes of these kinds.')
  kind?: ChangeKind | ChangeKind[];

  @Field(rules.repeatable(rules.tag), 'Of the kind `event`, only those with one of these types.')
  type?: string | string[];

  @Limit()
  limit?: number;

  @Field(rules.number(0, limits.feedWaitSeconds), 'How long to wait if there is no change; 0 by default.')
  wait_seconds?: number;
}

class ConsumerRequest {
  @Field(rules.ref, "The consumer's name.", { required: true })
  name!: string;
}

class ClaimRequest extends ConsumerRequest {
  @Field(rules.name, 'Tells this worker from all others that share the name.', { required: true })
  worker!: string;

  @Field(
    rules.number(1, limits.consumerTtlSeconds),
    `How long after its last commit another worker may take over; ${limits.defaultConsumerTtlSeconds} by default.`,
  )
  ttl_seconds?: number;

  @Field(rules.oneOf('oldest', 'now'), 'Where the consumer begins, if it is new; `oldest` by default.')
  start?: 'oldest' | 'now';
}

class StuckFields {
  @Field(rules.name, 'The change that cannot be handled. Absent if the feed cannot be read.')
  change_id?: string;

  @Field(rules.text(0, limits.consumerErrorCodePoints), 'What went wrong.', { required: true })
  error!: string;

  @Field(rules.integer(1), 'How often it has been tried.', { required: true })
  attempts!: number;
}

class CommitRequest extends ConsumerRequest {
  @Field(rules.opaque, "The worker's claim.", { required: true })
  claim!: string;

  @Field(feedCursor, 'All before this cursor has been handled. Null starts over.', { onNull: 'keep' })
  cursor?: string | null;

  @Field(rules.object(StuckFields), 'Why the worker gets no further. Absent says that it does.')
  stuck?: StuckFields;

  @Field(rules.boolean, 'Let another worker take over at once.')
  release?: boolean;
}

const common = {
  id: z.string().describe('The same whenever this change is delivered.'),
  at: timestamp,
  session: z.string().describe('An opaque key, which is new when a forgotten ref is used again.'),
};
const ofKind = <Kind extends ChangeKind, Members extends z.ZodRawShape>(kind: Kind, members: Members) =>
  z.object({ ...common, kind: z.literal(kind), principal: z.string(), ref: z.string(), ...members });

const run = z.object({
  ...{ epoch: count, holder: z.string(), reason: z.enum(LEASE_END_REASONS) },
  first_seq: count.nullable().describe('Null, as is `last_seq`, if nothing was appended during the run.'),
  last_seq: count.nullable(),
});

const change = named(
  'Change',
  z.union([
    ofKind('event', { event }),
    ofKind('run_ended', { run }),
    ofKind('reset', { generation: count.describe('The one that begins.'), reason: z.enum(RESET_REASONS) }),
    ofKind('updated', { title: z.string().nullable(), labels: z.record(z.string(), z.string()) }),
    ofKind('redacted', { seqs: z.array(count) }),
    ofKind('removed', { through_seq: count, reason: z.enum(['erased', 'outside_retention_window']) }),
    z.object({ ...common, kind: z.literal('forgotten') }),
  ]),
);

const consumer = z.object({
  name: z.string(),
  state: z.enum(['active', 'stuck', 'idle', 'lost']).describe('`idle` has no worker, and `lost` gets `DATA_LOSS`.'),
  worker: z.string().nullable(),
  seen_at: timestamp,
  lag: count.nullable().describe('About how many changes are waiting. Null if it is lost.'),
  lag_seconds: z.number().nullable().describe('The age of the oldest of them.'),
  stuck: z
    .object({ change_id: z.string().nullable(), error: z.string(), attempts: count, since: timestamp })
    .nullable(),
});

export const feedOperations = {
  'feed.read': {
    service: 'replay',
    access: FEED,
    request: FeedRequest,
    answer: named('FeedPage', z.object({ changes: z.array(change), next_cursor: z.string(), has_more: z.boolean() })),
    http: { route: 'GET /v1/feed', summary: 'Read every change in the tenant' },
    paged: true,
    waits: true,
    timeoutMs: (limits.feedWaitSeconds + 15) * SECOND_MS,
  },
  'consumer.claim': {
    service: 'replay',
    access: FEED,
    request: ClaimRequest,
    answer: named(
      'ConsumerClaim',
      z.object({
        claim: z.string().nullable().describe('Null while another worker is active.'),
        cursor: z.string().nullable().describe('Where to go on. Null at the start, and without a claim.'),
      }),
    ),
    http: { route: 'POST /v1/feed/consumers/:name/claim', summary: "Become a consumer's active worker" },
  },
  'consumer.commit': {
    service: 'replay',
    access: FEED,
    request: CommitRequest,
    answer: z.null(),
    http: { route: 'POST /v1/feed/consumers/:name/commit', summary: "Save a consumer's cursor", status: 204 },
  },
  'admin.consumers.list': {
    service: 'replay',
    access: ADMIN,
    request: EmptyRequest,
    answer: named('ConsumerList', z.object({ consumers: z.array(consumer) })),
    http: { route: 'GET /v1/admin/consumers', summary: "List the feed's consumers, with their lag" },
  },
  'admin.consumer.delete': {
    service: 'replay',
    access: ADMIN,
    request: ConsumerRequest,
    answer: z.null(),
    http: { route: 'DELETE /v1/admin/consumers/:name', summary: 'Delete a consumer and its cursor', status: 204 },
    audited: ['name'],
  },
} satisfies Operations;
