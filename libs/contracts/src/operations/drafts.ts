import { z } from 'zod';
import { limits } from '#domain';
import { SessionRequest } from '../fields/common';
import { Field, type Rule } from '../fields/field';
import * as rules from '../fields/rules';
import { count, named } from '../shapes';
import { type Operations, READ_EVENTS, WRITE } from './spec';

const chunks: Rule = {
  accepts: Array.isArray,
  expected: 'an array of JSON values',
  schema: { type: 'array', maxItems: limits.eventsPerRequest, items: {} },
};

class WriteDraftRequest extends SessionRequest {
  @Field(rules.opaque, 'The lease that the draft belongs to. Chunks do not renew it.', { required: true })
  lease!: string;

  @Field(rules.integer(0), "The first chunk's place in the draft. Chunks that it has already are skipped.", {
    required: true,
  })
  first_index!: number;

  @Field(chunks, 'Any JSON values. They come back byte for byte.', { required: true })
  chunks!: Buffer[];
}

class ReadDraftRequest extends SessionRequest {
  @Field(rules.integer(0), 'Start at this chunk; 0 by default.')
  from_index?: number;

  @Field(rules.integer(1), 'The draft of this lease, and not of the latest.')
  epoch?: number;
}

const draft = named(
  'Draft',
  z.object({
    epoch: count,
    holder: z.string().nullable().describe('Null once the record of the lease has been removed.'),
    state: z.enum(['open', 'ended', 'gone']),
    first_index: count,
    chunks: z.array(z.unknown()),
    next_index: count.describe('Where to read on.'),
    has_more: z.boolean(),
  }),
);

export const draftOperations = {
  'draft.write': {
    service: 'ingest',
    access: WRITE,
    request: WriteDraftRequest,
    answer: named('DraftReceipt', z.object({ next_index: count, stop_requested: z.boolean() })),
    http: { route: 'POST /v1/sessions/:ref/draft', summary: "Add chunks to the run's draft" },
    rawPath: ['chunks', '*'],
  },
  'draft.read': {
    service: 'replay',
    access: READ_EVENTS,
    request: ReadDraftRequest,
    answer: draft,
    http: { route: 'GET /v1/sessions/:ref/draft', summary: "Read the latest run's draft" },
    paged: true,
  },
} satisfies Operations;
