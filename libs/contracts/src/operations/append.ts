import { z } from 'zod';
import { isRecord, limits, type NewEvent, type RequestedSettings } from '#domain';
import { SessionRequest } from '../fields/common';
import { Field, fieldsOf, mustBe, type Rule, schemaOf, validate } from '../fields/field';
import { unquoteKey } from '../fields/idempotency-key';
import * as rules from '../fields/rules';
import { Create } from '../fields/settings';
import { count, named, stopRequested } from '../shapes';
import { type Operations, WRITE } from './spec';

const NULL = Buffer.from('null');

const anyJson: Rule = {
  accepts: (value) => Buffer.isBuffer(value),
  expected: 'a JSON value',
  schema: {},
};

class EventFields implements NewEvent {
  @Field(rules.tag, 'What kind of event this is. `message` makes it part of the conversation.', { required: true })
  type!: string;

  @Field(rules.tag, 'Who speaks.')
  role?: string;

  @Field(rules.tag, "The caller's label. It need not be unique.")
  id?: string;

  @Field(rules.boolean, 'Marks heartbeats, timers and metadata.')
  system?: boolean;

  @Field(rules.eventTime, "The caller's own time, returned as given. Order and retention go by `at`.")
  time?: string;

  @Field(rules.list(rules.blobId, 0, limits.blobsPerEvent), 'Blobs of this session that belong to the event.')
  blobs?: string[];

  @Field(rules.blobId, 'In place of `data`: a blob of this session that holds it, as a JSON text of up to 64 MiB.')
  data_blob?: string;

  @Field(anyJson, 'Any JSON value. It comes back byte for byte. Required, unless there is a `data_blob`.', {
    required: true,
  })
  data!: Buffer;
}

const events: Rule = {
  accepts: (value) => Array.isArray(value) && value.length > 0,
  expected: 'an array of at least one event',
  schema: {
    type: 'array',
    minItems: 1,
    maxItems: limits.eventsPerRequest,
    items: { ...schemaOf(fieldsOf(EventFields)), required: ['type'] },
  },
};

export class AppendRequest extends SessionRequest {
  @Field(events, 'Stored whole or not at all.', { required: true })
  events!: NewEvent[];

  @Field(rules.idempotencyKey, 'A retry with the same key and events stores nothing, and gets the first answer.')
  idempotency_key?: string;

  @Field(rules.integer(0), "The session's `last_seq` as the writer knows it.")
  expected_seq?: number;

  @Field(rules.integer(0), "The session's generation as the writer knows it.")
  expected_generation?: number;

  @Field(rules.opaque, 'The lease that the writer holds. The append renews it.')
  lease?: string;

  @Field(rules.oneOf('log', 'projected'), 'Answer once JetStream has the batch (the default), or Postgres too.')
  durability?: 'log' | 'projected';

  @Create()
  create?: RequestedSettings;
}

export function validateAppend(plain: Record<string, unknown>): AppendRequest {
  if (typeof plain.idempotency_key === 'string') plain.idempotency_key = unquoteKey(plain.idempotency_key);
  const request = validate(AppendRequest, plain);
  request.events = (request.events as unknown[]).map((event, index) => {
    if (!isRecord(event)) throw mustBe(`events[${index}]`, 'an object');
    if (event.data_blob !== undefined && event.data_blob !== null && !NULL.equals((event.data ??= NULL) as Buffer))
      throw mustBe(`events[${index}].data`, 'absent or null beside data_blob');
    return validate(EventFields, event, `events[${index}].`);
  });
  return request;
}

const appendReceipt = named(
  'AppendReceipt',
  z.object({
    session_id: z.string(),
    generation: count,
    first_seq: count,
    last_seq: count,
    cursor: z.string(),
    replayed: z.boolean(),
    stop_requested: stopRequested,
  }),
);

export type AppendReceipt = z.output<typeof appendReceipt>;

export const appendOperations = {
  'events.append': {
    service: 'ingest',
    access: WRITE,
    request: AppendRequest,
    answer: appendReceipt,
    http: { route: 'POST /v1/sessions/:ref/events', summary: 'Append events' },
    rawPath: ['events', '*', 'data'],
  },
} satisfies Operations;
