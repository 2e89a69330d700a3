// The SDK's names for the API's shapes, which are generated.
import type * as api from '../api.generated';

export type {
  GenerationList,
  LeaseGrant,
  LeaseList,
  NewShare,
  Policy,
  ReadToken,
  Redaction,
  SessionList,
  ShareList,
  TokenHolder,
} from '../api.generated';

/** An operation's fields, but for those that name the session. */
export type FieldsOf<Name extends keyof api.Requests> = Omit<api.Requests[Name], 'ref' | 'principal'>;

export type SessionView = api.Session;
export type Availability = SessionView['availability'];
export type LeaseView = NonNullable<SessionView['lease']>;

/** Open-ended: a newer server may give reasons that this version has not heard of. */
export type Reason = NonNullable<api.EventPage['reason']> | 'boundary_unavailable' | 'query_failed' | (string & {});

/** `source` is null where the SDK could not find the policy out. */
export type Retention = Omit<SessionView['retention'], 'source'> & {
  source: SessionView['retention']['source'] | null;
};

export type RetentionPolicy = Omit<api.Policy['retention'], 'policy' | 'source'>;
export type ResetPolicy = api.Policy['reset'];
export type ResetOverrides = SessionView['reset'];
export type SessionSettings = FieldsOf<'session.put'>;
export type SessionPatch = FieldsOf<'session.patch'>;
export type ForkRequest = FieldsOf<'session.fork'>;
export type ShareRequest = FieldsOf<'share.create'>;
export type Preconditions = FieldsOf<'admin.hold.delete'>;
export type EraseRequest = FieldsOf<'session.erase'>;
export type Erasure = Omit<api.Erasure, 'erasure'> & { erasure: 'pending' | 'done' };

export type Generation = api.GenerationList['generations'][number];
export type ResetReason = NonNullable<Generation['reason']>;

export type LeaseRequest = FieldsOf<'lease.acquire'>;
export type StopRequest = FieldsOf<'session.stop'>;
export type LeaseRecord = api.LeaseList['leases'][number];
export type LeaseEndReason = NonNullable<LeaseRecord['reason']>;
export type TakeoverReason = Exclude<LeaseEndReason, 'expired' | 'released'>;

export type ReadTokenRequest = FieldsOf<'read-token.create'>;

export type Binding = api.Requests['binding.put']['binding'];
export type Fingerprints = Omit<Binding, 'provider_session_id'>;
export type BindingDecision = api.Answers['binding.resolve'];

export interface Paging {
  /** 1 to 500. */
  limit?: number;
  after?: string | null;
}

export type Paged = Pick<api.SessionList, 'next_cursor' | 'has_more'>;

export interface SessionFilter extends Paging, Omit<FieldsOf<'sessions.list'>, keyof Paging | 'label'> {
  /** `key:value`. */
  label?: string | readonly string[];
}
