import type * as api from './api.generated';
import { isRecord } from './json-text';
import type { SeqRange } from './types/events';
import type { Reason, TakeoverReason } from './types/sessions';

/** What each code adds to the problem body. */
interface ProblemMembers extends Record<api.Problem['code'], unknown> {
  SEQ_CONFLICT: { last_seq: number; generation: number };
  DRAFT_GAP: { next_index: number };
  LEASE_HELD: { holder: string; expires_at: string };
  SESSION_TAKEN_OVER: { reason: TakeoverReason };
  DATA_LOSS: { missing: SeqRange | null; resume_cursor: string | null };
  TOO_LARGE: { limit?: number };
  /** `limit` is the blob's size. */
  RANGE_NOT_SATISFIABLE: { limit: number };
  /** A bug in the server. Trying again will not help. */
  INTERNAL: unknown;
  /** Also stands for a network error or a timeout, which is then the `cause`. */
  UNAVAILABLE: { availability?: 'unknown'; reason?: Reason };
  /** The SDK's own code for an answer that the API does not define, such as a proxy's login page, or for a path that it does not have. */
  BAD_RESPONSE: { reason?: 'no_such_route' };
}

export type ErrorCode = keyof ProblemMembers;

export type Problem<Code extends ErrorCode = ErrorCode> = {
  [C in Code]: { code: C; detail: string; retryable: boolean; status?: number } & ProblemMembers[C];
}[Code];

// A program may load both the ESM and the CommonJS build, and `instanceof` would tell their errors apart.
const BRAND = Symbol.for('sessionlog.error');

export class SessionlogError<Code extends ErrorCode = ErrorCode> extends Error {
  override readonly name = 'SessionlogError';
  readonly code: Code;
  /** The HTTP status, on either transport. Undefined if no server answered. */
  readonly status: number | undefined;
  readonly retryable: boolean;
  /** The whole problem body, with the members of its code. */
  readonly problem: Problem<Code>;
  readonly retryAfterMs: number | undefined;

  constructor(problem: Problem<Code>, options: { cause?: unknown; retryAfterMs?: number } = {}) {
    super(problem.detail, options);
    this.code = problem.code;
    this.status = problem.status;
    this.retryable = problem.retryable;
    this.problem = problem;
    this.retryAfterMs = options.retryAfterMs;
    Object.defineProperty(this, BRAND, { value: true });
  }
}

/** Narrows by code: after `isSessionlogError(error, 'DATA_LOSS')`, `error.problem.resume_cursor` is typed. */
export function isSessionlogError<Code extends ErrorCode = ErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is SessionlogError<Code> {
  if (!isRecord(error) || !(BRAND in error)) return false;
  return codes.length === 0 || codes.includes(error.code as Code);
}

export function invalidRequest(detail: string, cause?: unknown): SessionlogError {
  return new SessionlogError<ErrorCode>({ code: 'INVALID_REQUEST', detail, retryable: false }, { cause });
}

export function tooLarge(detail: string, limit?: number): SessionlogError {
  return new SessionlogError<ErrorCode>({ code: 'TOO_LARGE', detail, retryable: false, limit });
}

export function unavailable(detail: string, cause?: unknown): SessionlogError {
  return new SessionlogError<ErrorCode>({ code: 'UNAVAILABLE', detail, retryable: true }, { cause });
}

export function badResponse(detail: string, cause?: unknown): SessionlogError {
  return new SessionlogError<ErrorCode>({ code: 'BAD_RESPONSE', detail, retryable: false }, { cause });
}

/** A proxy in front of the gateway refuses with a status, and no problem body. */
const CODE_OF_STATUS: Partial<Record<number, ErrorCode>> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  408: 'UNAVAILABLE',
  413: 'TOO_LARGE',
  429: 'RATE_LIMITED',
};

export function refusal(body: unknown, status?: number, retryAfterMs?: number): SessionlogError {
  // A proxy's own JSON may have a `code` too, such as ECONNREFUSED.
  const isProblem = isRecord(body) && typeof body.code === 'string' && (status === undefined || 'detail' in body);
  const given = isProblem ? body : {};
  const fallback = status === undefined ? undefined : status >= 500 ? 'UNAVAILABLE' : CODE_OF_STATUS[status];
  const code = given.code ?? fallback ?? 'BAD_RESPONSE';
  const problem = {
    code,
    status,
    detail: status === undefined ? 'The server refused without a reason' : `The server answered HTTP ${status}`,
    retryable: code === 'UNAVAILABLE' || code === 'RATE_LIMITED',
    ...given,
    // Callers take NOT_FOUND to say that a session is not there, and so that it has been erased.
    ...(given.reason === 'no_such_route' && { code: 'BAD_RESPONSE' }),
  };
  return new SessionlogError<ErrorCode>(problem as Problem, { retryAfterMs });
}
