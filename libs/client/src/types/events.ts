// Fields that travel keep the API's snake_case names. Options that only the SDK reads are camelCase.
import type * as api from '../api.generated';
import type { FieldsOf, LeaseEndReason, LeaseView, Reason, ResetReason, Retention } from './sessions';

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
  /** The caller's own RFC 3339 time, which comes back as given. Order and retention go by `at`. */
  time?: string | null;
  /** The ids of up to 100 blobs of the session, which then last as long as the event does. */
  blobs?: readonly string[] | null;
}

/** Give `data` as a value, or `raw` as JSON text that is stored exactly as written, or the blob that holds that text. */
export type NewEvent = EventFields &
  (
    | { data: unknown; raw?: undefined }
    | { raw: string; data?: unknown }
    | { data_blob: string; data?: null; raw?: undefined }
  );

export type SessionEvent = EventFields & Omit<api.Event, keyof EventFields>;

export interface RawEvent extends SessionEvent {
  /** The JSON text of `data`, as it was appended. */
  raw: string;
}

export type EventOf<Raw extends boolean> = Raw extends true ? RawEvent : SessionEvent;

export interface AppendOptions extends SessionOptions, Omit<FieldsOf<'events.append'>, 'events'> {
  /** Default: a random key, kept across this call's retries. */
  idempotency_key?: string;
}

export type AppendResult = api.AppendReceipt;

export interface EventQuery<Raw extends boolean = boolean>
  extends SessionOptions, Pick<FieldsOf<'events.read'>, 'from_seq' | 'generation'> {
  after?: string | null;
  type?: string | readonly string[];
  id?: string | readonly string[];
  /** Adds `raw` to each event, for numbers that JavaScript would round. */
  raw?: Raw;
  /** False leaves an event whose data is in a blob as it is stored: with `data_blob`, and null for `data`. */
  largeData?: boolean;
}

export type ReadQuery<Raw extends boolean = boolean> = EventQuery<Raw> &
  Pick<FieldsOf<'events.read'>, 'limit' | 'order'>;

export type SeqRange = NonNullable<api.EventPage['missing']>;

/** `next_cursor` is null only for an unknown session. */
export interface PageInfo extends Omit<api.EventPage, 'events' | 'reason' | 'retention'> {
  reason: Reason | null;
  retention: Retention;
}

export interface EventPage<Event = SessionEvent> extends PageInfo {
  events: Event[];
}

export interface MessagePage<Event = SessionEvent> extends PageInfo {
  messages: Event[];
}

export interface Chunks {
  /** The lease that they belong to. */
  epoch: number;
  first_index: number;
  chunks: unknown[];
  /** With `raw: true`, the JSON text of each chunk. */
  raw?: string[];
}

export type Draft = api.Draft & Chunks;
export type DraftFrame = { kind: 'draft' } & Chunks;
export type DraftQuery = FieldsOf<'draft.read'> & Pick<EventQuery, 'raw'> & SessionOptions;
export type DraftOptions = Omit<FieldsOf<'draft.write'>, 'chunks'> & SessionOptions;
export type DraftReceipt = api.DraftReceipt;

export type Frame<Event = SessionEvent> =
  | { kind: 'event'; event: Event }
  | DraftFrame
  | { kind: 'caught_up'; page: PageInfo }
  | { kind: 'redacted'; seqs: number[] }
  | { kind: 'changed'; members: string[] }
  | { kind: 'rolled'; session_id: string; generation: number; reason: ResetReason | null }
  | { kind: 'lease'; lease: LeaseView | null; reason: LeaseEndReason | null };
