// Fields that travel keep the API's snake_case names. Options that only the SDK reads are camelCase.
import type {
  Availability,
  LeaseEndReason,
  LeaseView,
  Reason,
  ResetReason,
  Retention,
  SessionSettings,
} from './sessions';

export interface CallOptions {
  signal?: AbortSignal;
}

export interface SessionOptions extends CallOptions {
  /** Whose session it is. Anyone but the token's own principal takes the `delegate` or `admin` scope. */
  principal?: string;
}

export interface EventFields {
  type: string;
  role?: string | null;
  /** The caller's own label. It need not be unique. */
  id?: string | null;
  /** Marks heartbeats, timers and metadata, which disturb neither a lease nor a reset clock. */
  system?: boolean | null;
}

/** Give `data` as a value, or `raw` as JSON text that is stored exactly as written. */
export type NewEvent = EventFields & ({ data: unknown; raw?: undefined } | { raw: string; data?: unknown });

export interface SessionEvent extends EventFields {
  seq: number;
  cursor: string;
  generation: number;
  at: string;
  data: unknown;
}

export interface RawEvent extends SessionEvent {
  /** The JSON text of `data`, as it was appended. */
  raw: string;
}

export type EventOf<Raw extends boolean> = Raw extends true ? RawEvent : SessionEvent;

export interface AppendOptions extends SessionOptions {
  /** Default: a random key, kept across this call's retries. */
  idempotency_key?: string;
  expected_seq?: number;
  expected_generation?: number;
  lease?: string;
  /** Default: `log`. */
  durability?: 'log' | 'projected';
  /** Applies only if this append creates the session. */
  create?: SessionSettings;
}

export interface AppendResult {
  session_id: string;
  generation: number;
  first_seq: number;
  last_seq: number;
  cursor: string;
  replayed: boolean;
}

export interface EventQuery<Raw extends boolean = boolean> extends SessionOptions {
  after?: string | null;
  from_seq?: number;
  generation?: number | 'current' | 'all';
  type?: string | readonly string[];
  id?: string | readonly string[];
  /** Adds `raw` to each event, for numbers that JavaScript would round. */
  raw?: Raw;
}

export interface ReadQuery<Raw extends boolean = boolean> extends EventQuery<Raw> {
  /** 1 to 500. Default: 100. */
  limit?: number;
  order?: 'asc' | 'desc';
}

export interface SeqRange {
  from_seq: number;
  to_seq: number;
}

export interface PageInfo {
  ref: string;
  session_id: string | null;
  generation: number | null;
  /** Why the current generation began. Absent in the first. */
  last_reset?: ResetReason;
  availability: Availability;
  reason: Reason | null;
  missing: SeqRange | null;
  session_started_at: string | null;
  retention: Retention;
  /** Null only for an unknown session. */
  next_cursor: string | null;
  has_more: boolean;
}

export interface EventPage<Event = SessionEvent> extends PageInfo {
  events: Event[];
}

export interface MessagePage<Event = SessionEvent> extends PageInfo {
  messages: Event[];
}

export type Frame<Event = SessionEvent> =
  | { kind: 'event'; event: Event }
  | { kind: 'caught_up'; page: PageInfo }
  | { kind: 'rolled'; session_id: string; generation: number; reason: ResetReason | null }
  | { kind: 'lease'; lease: LeaseView | null; reason: LeaseEndReason | null };
