import { z } from 'zod';
import {
  type ForkRequest,
  type RequestedSettings,
  RESET_REASONS,
  type ResetOverrides,
  type SettingsPatch,
} from '#domain';
import { After, Limit, OwnerRequest, SessionPageRequest, SessionRequest, ThroughSeq } from '../fields/common';
import { Field } from '../fields/field';
import { GuardedRequest } from '../fields/preconditions';
import * as rules from '../fields/rules';
import { Create, Labels, ParentRef, Reset, resetFields, sessionReset, StartKnown, Title } from '../fields/settings';
import {
  availability,
  count,
  erasedThroughSeq,
  named,
  paging,
  redactions,
  retentionShape,
  sameAs,
  stopRequested,
  timestamp,
} from '../shapes';
import { type Operations, READ, READ_AND_WRITE, WRITE, WRITE_OR_ADMIN } from './spec';

export class ListRequest extends OwnerRequest {
  @Field(rules.prefix, 'Only refs that start with this text, taken literally.')
  prefix?: string;

  @Field(rules.repeatable(rules.labelFilter), 'Only sessions with each of these labels, as key:value.')
  label?: string | string[];

  @Field(rules.oneOf('retained', 'partial', 'aged_out', 'unknown'), 'Only sessions with this availability.')
  availability?: string;

  @Field(rules.ref, 'Only the children of this session.')
  parent?: string;

  @Field(rules.boolean, 'Only sessions without, or with, a parent.')
  roots?: boolean;

  @Field(rules.ref, 'Only the forks of this session.')
  forked_from?: string;

  @Field(rules.oneOf('last_message'), 'Add a preview to each view.')
  include?: 'last_message';

  @Limit()
  limit?: number;

  @After()
  after?: string;
}

class PutSessionRequest extends SessionRequest implements RequestedSettings {
  @Title()
  title?: string | null;

  @ParentRef()
  parent?: string;

  @Labels()
  labels?: Record<string, string>;

  @Reset()
  reset?: ResetOverrides;

  @StartKnown()
  start_known?: boolean;
}

class PatchSessionRequest extends SessionRequest implements SettingsPatch {
  @Title()
  title?: string | null;

  @Field(rules.labelsPatch, 'Labels to set. Null removes one, or all.', { onNull: 'keep' })
  labels?: SettingsPatch['labels'];

  @Field(rules.object(resetFields('keep')), 'Overrides to set. Null removes one, or all.', { onNull: 'keep' })
  reset?: SettingsPatch['reset'];
}

class ForkSessionRequest extends SessionRequest implements ForkRequest {
  @Field(rules.ref, "The new session's name.", { required: true })
  to!: string;

  @ThroughSeq()
  through_seq?: number;

  @Create()
  create?: RequestedSettings;
}

class ResetRequest extends GuardedRequest {
  @Field(rules.boolean, "Carry the providers' bindings over.")
  keep_bindings?: boolean;
}

class EraseRequest extends GuardedRequest {
  @Field(rules.boolean, 'Drop the ledger entry too, which frees the ref.')
  forget?: boolean;

  @Field(rules.boolean, 'Do the same to every descendant that is not on hold.')
  cascade?: boolean;

  @Field(rules.boolean, 'For admins: forget the session even if it is damaged beyond mending.')
  force?: boolean;

  @Field(rules.boolean, 'With `force`: even if the damaged session was last known to be under a hold.')
  despite_hold?: boolean;
}

export const sessionShape = named(
  'Session',
  z.object({
    ref: z.string(),
    principal: z.string(),
    title: z.string().nullable(),
    parent: z.string().nullable(),
    forked_from: z.object({ ref: z.string(), through_seq: count }).nullable(),
    session_id: z.string(),
    generation: count,
    last_seq: count,
    labels: z.record(z.string(), z.string()),
    reset: sameAs<ResetOverrides>(sessionReset.schema),
    started_at: timestamp.nullable(),
    last_event_at: timestamp.nullable(),
    expires_at: timestamp.nullable(),
    lease: z
      .object({
        epoch: z.int().describe('Names this run in `stop` and in draft frames.'),
        holder: z.string(),
        expires_at: timestamp,
        start_cursor: z.string().describe('Where the holder began: read after it to replay an answer from its start.'),
        stop_requested: stopRequested,
      })
      .nullable(),
    hold: z.boolean(),
    hold_reason: z.string().nullable().optional().describe('For admins only.'),
    hold_id: z.string().nullable().optional().describe('For admins only. Names the hold in `if_hold`.'),
    erasure: z.enum(['pending', 'done']).nullable(),
    erased_through_seq: erasedThroughSeq,
    redaction: z.enum(['pending', 'done']).nullable(),
    redactions,
    availability,
    retention: retentionShape,
    last_message: z
      .object({ seq: count, at: timestamp, role: z.string().nullable(), text: z.string() })
      .nullable()
      .optional()
      .describe('Only in a list that asks for it.'),
  }),
);

export type SessionView = z.output<typeof sessionShape>;

export const sessionList = named(
  'SessionList',
  z.object({
    sessions: z.array(sessionShape),
    ...paging,
    stale: z.boolean().describe('The list may lack the latest writes.'),
  }),
);

const generation = z.object({
  generation: count,
  session_id: z.string(),
  first_seq: count.nullable(),
  last_seq: count.nullable(),
  started_at: timestamp,
  ended_at: timestamp.nullable(),
  reason: z.enum(RESET_REASONS).nullable(),
});

const erasure = named(
  'Erasure',
  z.object({
    erasure: z.enum(['pending']),
    erased: count.optional().describe('With `cascade`: the descendants that were erased.'),
    held: count.optional().describe('With `cascade`: those that a hold has kept.'),
    damaged: count.optional().describe('Those that were left because they are damaged beyond mending.'),
  }),
);

export const sessionOperations = {
  'sessions.list': {
    service: 'replay',
    access: READ,
    request: ListRequest,
    answer: sessionList,
    http: { route: 'GET /v1/sessions', summary: 'List sessions, newest activity first' },
    paged: true,
  },
  'session.get': {
    service: 'replay',
    access: READ,
    request: SessionRequest,
    answer: sessionShape,
    http: { route: 'GET /v1/sessions/:ref', summary: 'View a session' },
  },
  'session.generations': {
    service: 'replay',
    access: READ,
    request: SessionPageRequest,
    answer: named('GenerationList', z.object({ generations: z.array(generation), ...paging })),
    http: { route: 'GET /v1/sessions/:ref/generations', summary: 'List generations, oldest first' },
    paged: true,
  },
  'session.put': {
    service: 'session-lifecycle',
    access: WRITE,
    request: PutSessionRequest,
    answer: sessionShape,
    http: { route: 'PUT /v1/sessions/:ref', summary: 'Create a session, or replace its settings' },
  },
  'session.patch': {
    service: 'session-lifecycle',
    access: WRITE,
    request: PatchSessionRequest,
    answer: sessionShape,
    http: { route: 'PATCH /v1/sessions/:ref', summary: "Change some of a session's settings (RFC 7396)" },
  },
  'session.fork': {
    service: 'session-lifecycle',
    access: READ_AND_WRITE,
    request: ForkSessionRequest,
    answer: sessionShape,
    http: { route: 'POST /v1/sessions/:ref/fork', summary: 'Copy a conversation into a new session' },
    // Each of the source's commits takes one of the fork's.
    timeoutMs: 300_000,
  },
  'session.reset': {
    service: 'session-lifecycle',
    access: WRITE_OR_ADMIN,
    request: ResetRequest,
    answer: sessionShape,
    http: { route: 'POST /v1/sessions/:ref/reset', summary: 'Start a new generation' },
    once: true,
    audited: ['keep_bindings'],
  },
  'session.erase': {
    service: 'retention',
    access: WRITE_OR_ADMIN,
    request: EraseRequest,
    answer: erasure,
    http: { route: 'DELETE /v1/sessions/:ref', summary: 'Erase a session', status: 202 },
    once: true,
    audited: ['forget', 'cascade', 'force', 'despite_hold'],
    auditsItself: true,
    usesReserve: true,
  },
} satisfies Operations;
