import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { type ErrorCode, Outage, type Refusal, Refused, TAKEOVER_REASONS } from '#domain';
import { count, named, seqRange, timestamp } from './shapes';

export const statusOf = {
  INVALID_REQUEST: 400,
  UNAUTHENTICATED: 401,
  PERMISSION_DENIED: 403,
  NOT_FOUND: 404,
  METHOD_NOT_ALLOWED: 405,
  ALREADY_EXISTS: 409,
  SEQ_CONFLICT: 409,
  DRAFT_GAP: 409,
  IDEMPOTENCY_KEY_REUSED: 409,
  LEASE_EXPIRED: 409,
  ON_HOLD: 409,
  LEASE_HELD: 409,
  SESSION_TAKEN_OVER: 409,
  DATA_LOSS: 410,
  POLICY_CHANGED: 412,
  STATE_CHANGED: 412,
  TOO_LARGE: 413,
  UNSUPPORTED_MEDIA_TYPE: 415,
  RANGE_NOT_SATISFIABLE: 416,
  QUOTA_EXCEEDED: 429,
  RATE_LIMITED: 429,
  INTERNAL: 500,
  UNAVAILABLE: 503,
} satisfies Record<ErrorCode, number>;

/** RFC 9457. */
export type Problem = Refusal & {
  readonly type: 'about:blank';
  readonly title: string;
  readonly status: number;
  readonly retryable: boolean;
};

named(
  'Problem',
  z.object({
    ...{ type: z.string(), title: z.string(), status: count, detail: z.string(), retryable: z.boolean() },
    code: z.enum(Object.keys(statusOf)),
    ...z
      .object({
        last_seq: count,
        generation: count,
        next_index: count,
        holder: z.string(),
        expires_at: timestamp,
        reason: z.enum([...TAKEOVER_REASONS, 'boundary_unavailable', 'query_failed', 'no_such_route']),
        missing: seqRange.nullable(),
        resume_cursor: z.string().nullable(),
        limit: count,
        availability: z.enum(['unknown']),
      })
      .partial().shape,
  }),
);

export function problemOf(refusal: Refusal): Problem {
  const status = statusOf[refusal.code];
  const retryable = refusal.code === 'UNAVAILABLE' || refusal.code === 'RATE_LIMITED';
  return { type: 'about:blank', title: STATUS_CODES[status] ?? '', status, ...refusal, retryable };
}

/** Another service's answer, on its way to the caller. */
export class ProblemAnswer extends Error {
  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}

/** Whatever is neither a refusal nor an outage is a bug, whose message is not fit for the caller to see. */
export function problemFor(error: unknown, reading: boolean): Problem {
  if (error instanceof ProblemAnswer) return error.problem;
  if (error instanceof Refused) return problemOf(error.refusal);
  if (!(error instanceof Outage)) {
    return problemOf({ code: 'INTERNAL', detail: "The service failed unexpectedly. Its log has this request's id." });
  }
  const { message, reason } = error;
  return problemOf({ code: 'UNAVAILABLE', detail: message, ...(reading && { availability: 'unknown', reason }) });
}
