import { z } from 'zod';
import { type Order, RESET_REASONS } from '#domain';
import { SessionPageRequest } from '../fields/common';
import { Field } from '../fields/field';
import * as rules from '../fields/rules';
import {
  availability,
  count,
  erasedThroughSeq,
  named,
  paging,
  redactions,
  retentionShape,
  seqRange,
  timestamp,
} from '../shapes';
import { type Operations, READ_EVENTS } from './spec';

export class ReadRequest extends SessionPageRequest {
  @Field(rules.integer(1), 'In place of `after`: start at this event, inclusive.')
  from_seq?: number;

  @Field(rules.generation, 'Which generations to read.')
  generation?: number | 'current' | 'all';

  @Field(rules.oneOf('asc', 'desc'), 'Oldest first (the default), or newest first.')
  order?: Order;

  @Field(rules.repeatable(rules.tag), 'Only events with one of these types.')
  type?: string | string[];

  @Field(rules.repeatable(rules.tag), 'Only events with one of these ids.')
  id?: string | string[];
}

class FollowRequest extends ReadRequest {
  @Field(rules.boolean, 'On a live stream: send `draft` frames too.')
  draft?: boolean;

  @Field(rules.boolean, 'On a live stream: send `changed` frames too.')
  changes?: boolean;
}

export interface EventFilter {
  readonly types?: readonly string[];
  readonly ids?: readonly string[];
}

export function filterOf({ type, id }: Pick<ReadRequest, 'type' | 'id'>): EventFilter | null {
  if (type === undefined && id === undefined) return null;
  return { types: type === undefined ? undefined : [type].flat(), ids: id === undefined ? undefined : [id].flat() };
}

export const event = named(
  'Event',
  z.object({
    seq: count,
    cursor: z.string(),
    generation: count,
    at: timestamp,
    type: z.string(),
    role: z.string().optional(),
    id: z.string().optional(),
    system: z.boolean().optional(),
    time: z.string().optional().describe("The caller's own time."),
    blobs: z.array(z.string()).optional(),
    data_blob: z.string().optional().describe('The blob that holds its data. `data` is then null.'),
    redacted: z.boolean().optional().describe('Its data and blobs have been removed. `data` is then null.'),
    data: z.unknown().nonoptional().describe('Any JSON value.'),
  }),
);

const head = z.object({
  ref: z.string(),
  title: z.string().nullable(),
  session_id: z.string().nullable(),
  generation: count.nullable(),
  last_reset: z.enum(RESET_REASONS).optional().describe('Why the current generation began. Absent in the first.'),
  availability,
  reason: z.enum(['outside_retention_window', 'erased', 'start_unknown', 'session_not_found']).nullable(),
  missing: seqRange.nullable(),
  erased_through_seq: erasedThroughSeq,
  session_started_at: timestamp.nullable(),
  retention: retentionShape,
  redactions,
});

/** A page's members that do not depend on its events. */
export type PageHead = z.output<typeof head>;

const eventPage = named('EventPage', head.extend({ events: z.array(event), ...paging }));
const messagePage = named('MessagePage', head.extend({ messages: z.array(event), ...paging }));

export const readOperations = {
  'events.read': {
    service: 'replay',
    access: READ_EVENTS,
    request: FollowRequest,
    answer: eventPage,
    http: {
      route: 'GET /v1/sessions/:ref/events',
      summary: 'Resume a session, or follow it live',
      alternative: [
        'text/event-stream',
        'The backlog and then new events, with `caught_up`, `rolled`, `lease`, `draft`, `redacted`, `changed` and `problem` frames.',
      ],
    },
    paged: true,
  },
  'events.follow': {
    service: 'replay',
    access: READ_EVENTS,
    request: FollowRequest,
    answer: named('LiveStream', z.object({ subject: z.string().describe('Where to ask for its frames.') })),
  },
  'messages.read': {
    service: 'replay',
    access: READ_EVENTS,
    request: ReadRequest,
    answer: messagePage,
    http: { route: 'GET /v1/sessions/:ref/messages', summary: 'Look back at a conversation' },
    paged: true,
  },
} satisfies Operations;
