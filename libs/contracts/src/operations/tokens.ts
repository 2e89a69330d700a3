import { z } from 'zod';
import { limits } from '#domain';
import { SessionRequest } from '../fields/common';
import { Field } from '../fields/field';
import * as rules from '../fields/rules';
import { emptyAnswer, named, timestamp } from '../shapes';
import { ADMIN, type Operations } from './spec';

class ReadTokenRequest extends SessionRequest {
  @Field(rules.integer(1, limits.readTokenTtlSeconds), `${limits.defaultReadTokenTtlSeconds} by default.`)
  ttl_seconds?: number;

  @Field(rules.boolean, 'Read the whole session, and outlive resets.')
  all_generations?: boolean;
}

class RevokeRequest {
  @Field(rules.text(1, 1024), 'Revoke this one token.')
  jti?: string;

  @Field(rules.name, "Revoke all of this principal's tokens issued up to and in this second.")
  principal?: string;
}

export const tokenOperations = {
  'read-token.create': {
    service: 'session-lifecycle',
    access: { scope: 'read' },
    request: ReadTokenRequest,
    answer: named('ReadToken', z.object({ token: z.string(), expires_at: timestamp })),
    http: { route: 'POST /v1/sessions/:ref/read-tokens', summary: 'Make a token that reads one session' },
  },
  'admin.tokens.revoke': {
    service: 'session-lifecycle',
    access: ADMIN,
    request: RevokeRequest,
    answer: emptyAnswer,
    http: { route: 'POST /v1/admin/tokens/revoke', summary: 'Revoke tokens', inBody: 'principal' },
    audited: ['jti', 'principal'],
    usesReserve: true,
  },
} satisfies Operations;
