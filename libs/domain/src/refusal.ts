export const TAKEOVER_REASONS = ['user_turn', 'foreign_write', 'new_holder', 'reset', 'erased', 'stopped'] as const;
export type TakeoverReason = (typeof TAKEOVER_REASONS)[number];

export interface SeqRange {
  readonly from_seq: number;
  readonly to_seq: number;
}

type Bare =
  | 'INVALID_REQUEST'
  | 'UNAUTHENTICATED'
  | 'PERMISSION_DENIED'
  | 'METHOD_NOT_ALLOWED'
  | 'UNSUPPORTED_MEDIA_TYPE'
  | 'IDEMPOTENCY_KEY_REUSED'
  | 'ALREADY_EXISTS'
  | 'LEASE_EXPIRED'
  | 'ON_HOLD'
  | 'POLICY_CHANGED'
  | 'STATE_CHANGED'
  | 'QUOTA_EXCEEDED'
  | 'RATE_LIMITED'
  | 'INTERNAL';

export type UnknownReason = 'boundary_unavailable' | 'query_failed';

/** Why a request was not carried out. The members are those of the problem that the caller gets. */
export type Refusal = { readonly detail: string } & (
  | { readonly code: Bare }
  | { readonly code: 'NOT_FOUND'; readonly reason?: 'no_such_route' }
  | { readonly code: 'SEQ_CONFLICT'; readonly last_seq: number; readonly generation: number }
  | { readonly code: 'LEASE_HELD'; readonly holder: string; readonly expires_at: string }
  | { readonly code: 'SESSION_TAKEN_OVER'; readonly reason: TakeoverReason }
  | { readonly code: 'DRAFT_GAP'; readonly next_index: number }
  | { readonly code: 'DATA_LOSS'; readonly missing: SeqRange | null; readonly resume_cursor: string | null }
  | { readonly code: 'TOO_LARGE' | 'RANGE_NOT_SATISFIABLE'; readonly limit: number }
  | { readonly code: 'UNAVAILABLE'; readonly availability?: 'unknown'; readonly reason?: UnknownReason }
);

export type ErrorCode = Refusal['code'];

/** Carries a refusal from the rule that returned it to the transport that answers with it. */
export class Refused extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.detail);
  }
}

/** A dependency failed. The message is for the caller, and the cause for the log. */
export class Outage extends Error {
  constructor(
    message: string,
    cause?: unknown,
    readonly reason: UnknownReason = 'query_failed',
  ) {
    super(message, { cause });
  }
}

/** Waiting will not help: somebody has to change a setting or a server. */
export class Misconfigured extends Error {}

export function required<T>(setting: T | null, name: string): T {
  if (setting === null) throw new Misconfigured(`${name} is not set.`);
  return setting;
}

export const invalid = (detail: string): Refusal => ({ code: 'INVALID_REQUEST', detail });
export const denied = (detail: string): Refusal => ({ code: 'PERMISSION_DENIED', detail });
export const noSuchSession: Refusal = { code: 'NOT_FOUND', detail: 'There is no session with this ref.' };

export const tooLarge = (detail: string, limit: number) => new Refused({ code: 'TOO_LARGE', detail, limit });

export const pastTheEnd = (bytes: number) =>
  new Refused({ code: 'RANGE_NOT_SATISFIABLE', detail: `The blob has ${bytes} bytes.`, limit: bytes });

/** For a tenant that has used up its share of `what`, or finds that other tenants have all of it. */
export function noShare(what: string, overShare = true): Error {
  return overShare
    ? new Refused({ code: 'RATE_LIMITED', detail: `The tenant is using its whole share of ${what}. Nothing was done.` })
    : new Outage(`The service is overloaded, and has no more ${what}. Nothing was done.`);
}

export function isRefusal(value: object): value is Refusal {
  return 'code' in value;
}

export function orThrow<T extends object>(result: T | Refusal): T {
  if (isRefusal(result)) throw new Refused(result);
  return result;
}
