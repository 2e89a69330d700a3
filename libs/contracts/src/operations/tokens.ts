import { z } from 'zod';
import { holdsToken, limits } from '#domain';
import { EmptyRequest, SessionRequest } from '../fields/common';
import { Field, type Rule } from '../fields/field';
import * as rules from '../fields/rules';
import { named, timestamp } from '../shapes';
import { ADMIN, type Operations } from './spec';

class ReadTokenRequest extends SessionRequest {
  @Field(rules.integer(1, limits.readTokenTtlSeconds), `${limits.defaultReadTokenTtlSeconds} by default.`)
  ttl_seconds?: number;

  @Field(rules.boolean, 'Read the whole session, and outlive resets.')
  all_generations?: boolean;
}

const anyId = rules.text(1, 1024);

/** A whole token would be taken for an id that no token has, and go on working. */
const tokenId: Rule = {
  ...anyId,
  accepts: (value) => anyId.accepts(value) && !holdsToken(String(value)),
  expected: `a token's id, ${anyId.expected}. A whole token goes in jwt`,
};

class RevokeRequest {
  @Field(tokenId, 'Revoke the token with this id.')
  jti?: string;

  @Field(rules.text(1, limits.tokenChars), 'Revoke this token, given whole. Only its id is kept.')
  jwt?: string;

  @Field(rules.name, "Revoke all of this principal's tokens issued up to and in this second.")
  principal?: string;
}

const tokenHolder = named(
  'TokenHolder',
  z.object({ tenant: z.string(), principal: z.string(), scopes: z.array(z.string()), jti: z.string().nullable() }),
);

const revocation = named(
  'Revocation',
  z.object({ jti: z.string(), principal: z.string() }).partial().describe('With `jwt`: its id, and whose it was.'),
);

export const tokenOperations = {
  'token.get': {
    service: 'replay',
    access: { scope: 'any' },
    request: EmptyRequest,
    answer: tokenHolder,
    http: { route: 'GET /v1/token', summary: "View whom the request's token stands for" },
  },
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
    answer: revocation,
    http: { route: 'POST /v1/admin/tokens/revoke', summary: 'Revoke tokens', inBody: 'principal' },
    audited: ['jti', 'principal'],
    usesReserve: true,
  },
} satisfies Operations;
