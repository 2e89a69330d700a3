import { z } from 'zod';
import { SessionRequest, ThroughSeq } from '../fields/common';
import { Field } from '../fields/field';
import * as rules from '../fields/rules';
import { count, named, timestamp } from '../shapes';
import { type Operations, READ, READ_AND_WRITE, WRITE_OR_ADMIN } from './spec';

class CreateShareRequest extends SessionRequest {
  @ThroughSeq()
  through_seq?: number;

  @Field(rules.integer(1), "30 days by default, and at most the policy's `max_share_days`.")
  ttl_seconds?: number;
}

class EndShareRequest extends SessionRequest {
  @Field(rules.name, "The share's id.", { required: true })
  id!: string;
}

const share = z.object({ id: z.string(), through_seq: count, created_at: timestamp, expires_at: timestamp });

export const shareOperations = {
  'share.create': {
    service: 'session-lifecycle',
    access: READ_AND_WRITE,
    request: CreateShareRequest,
    answer: named('NewShare', share.extend({ token: z.string() })),
    http: { route: 'POST /v1/sessions/:ref/shares', summary: 'Make a token that reads a frozen copy' },
    once: true,
    auditsItself: true,
  },
  'share.list': {
    service: 'replay',
    access: READ,
    request: SessionRequest,
    answer: named('ShareList', z.object({ shares: z.array(share) })),
    http: { route: 'GET /v1/sessions/:ref/shares', summary: 'List shares, oldest first' },
  },
  'share.delete': {
    service: 'session-lifecycle',
    access: WRITE_OR_ADMIN,
    request: EndShareRequest,
    answer: z.null(),
    http: { route: 'DELETE /v1/sessions/:ref/shares/:id', summary: 'End a share', status: 204 },
    once: true,
    audited: ['id'],
    auditsItself: true,
    usesReserve: true,
  },
} satisfies Operations;
