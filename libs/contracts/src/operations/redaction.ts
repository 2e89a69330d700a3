import { z } from 'zod';
import { limits } from '#domain';
import { Field } from '../fields/field';
import { GuardedRequest } from '../fields/preconditions';
import * as rules from '../fields/rules';
import { named, redactions } from '../shapes';
import { type Operations, WRITE_OR_ADMIN } from './spec';

class RedactRequest extends GuardedRequest {
  @Field(rules.list(rules.integer(1), 1, limits.seqsPerRedaction), 'The events whose data and blobs are to go.', {
    required: true,
  })
  seqs!: number[];
}

export const redactionOperations = {
  'session.redact': {
    service: 'retention',
    access: WRITE_OR_ADMIN,
    request: RedactRequest,
    answer: named('Redaction', z.object({ redaction: z.enum(['pending', 'done']), redactions })),
    http: { route: 'POST /v1/sessions/:ref/redact', summary: "Destroy some events' content", status: 202 },
    auditsItself: true,
    usesReserve: true,
  },
} satisfies Operations;
