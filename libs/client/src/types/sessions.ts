export type Availability = 'retained' | 'partial' | 'aged_out' | 'unknown';

/** Open-ended: a newer server may give reasons that this version has not heard of. */
export type Reason =
  | 'outside_retention_window'
  | 'erased'
  | 'start_unknown'
  | 'session_not_found'
  | 'boundary_unavailable'
  | 'query_failed'
  | (string & {});

export type TakeoverReason = 'user_turn' | 'foreign_write' | 'new_holder' | 'reset' | 'erased';

export type LeaseEndReason = TakeoverReason | 'expired' | 'released';

export type ResetReason = 'daily' | 'idle' | 'max_age' | 'manual' | 'erased';

export interface Retention {
  policy: 'window' | 'never_prune' | 'unknown';
  message_ttl_days: number | null;
  retained_since: string | null;
  source: 'legal_hold' | 'tenant_override' | 'deployment_default' | null;
}

export interface RetentionPolicy {
  /** Null keeps events for ever. */
  message_ttl_days: number | null;
  unit: 'event' | 'generation';
  prune_grace_hours: number;
  ledger_ttl_days: number;
}

export interface ResetPolicy {
  mode: 'daily' | 'idle' | 'none';
  at_hour: number;
  time_zone: string;
  idle_seconds: number | null;
  max_age_seconds: number | null;
  exempt_bound: boolean;
}

export interface Policy {
  retention: RetentionPolicy & Pick<Retention, 'policy' | 'source'>;
  reset: ResetPolicy;
  max_sessions_per_principal: number;
}

export type ResetOverrides = Partial<Omit<ResetPolicy, 'exempt_bound'>>;

export interface SessionSettings {
  labels?: Record<string, string>;
  reset?: ResetOverrides;
  /** False if the conversation began before its first event here. Counts only at creation. */
  start_known?: boolean;
}

export interface LeaseView {
  holder: string;
  expires_at: string;
  /** Where the holder began: read after it to replay an answer from its start. */
  start_cursor: string;
}

export interface SessionView {
  ref: string;
  principal: string;
  session_id: string;
  generation: number;
  last_seq: number;
  labels: Record<string, string>;
  reset: ResetOverrides;
  started_at: string | null;
  last_event_at: string | null;
  expires_at: string | null;
  lease: LeaseView | null;
  hold: boolean;
  /** For admins only. */
  hold_reason?: string | null;
  erasure: 'pending' | 'done' | null;
  availability: Availability;
  retention: Retention;
}

export interface Paging {
  /** 1 to 500. */
  limit?: number;
  after?: string | null;
}

export interface Paged {
  next_cursor: string | null;
  has_more: boolean;
}

export interface SessionFilter extends Paging {
  prefix?: string;
  /** `key:value`. */
  label?: string | readonly string[];
  availability?: Availability;
}

export interface SessionList extends Paged {
  sessions: SessionView[];
  /** The list may lack the latest writes. */
  stale: boolean;
}

export interface Generation {
  generation: number;
  session_id: string;
  first_seq: number | null;
  last_seq: number | null;
  started_at: string | null;
  ended_at: string | null;
  reason: ResetReason | null;
}

export interface GenerationList extends Paged {
  generations: Generation[];
}

export interface LeaseRecord {
  epoch: number;
  holder: string;
  acquired_at: string;
  ended_at: string | null;
  reason: LeaseEndReason | null;
}

export interface LeaseList extends Paged {
  leases: LeaseRecord[];
}

export interface LeaseRequest {
  holder: string;
  /** 1 to 3,600. Default: 60. */
  ttl_seconds?: number;
  force?: boolean;
  exclusive?: boolean;
  create?: SessionSettings;
}

export interface LeaseGrant {
  lease: string;
  epoch: number;
  expires_at: string;
  generation: number;
  last_seq: number;
  start_cursor: string;
}

export interface ReadTokenRequest {
  /** At most 86,400. Default: 600. */
  ttl_seconds?: number;
  all_generations?: boolean;
}

export interface ReadToken {
  token: string;
  expires_at: string;
}

export interface Fingerprints {
  auth_profile_id?: string;
  auth_epoch?: string;
  cwd_hash?: string;
  mcp_config_hash?: string;
  mcp_resume_hash?: string;
  system_prompt_hash?: string;
}

export interface Binding extends Fingerprints {
  provider_session_id: string;
}

export type BindingDecision =
  /** `missing` says that there was a binding, and that the store has lost it. */
  | { decision: 'none'; reason?: 'missing' }
  | { decision: 'reuse'; provider_session_id: string; drift: string[] }
  | { decision: 'invalid'; reason: 'auth_profile' | 'auth_epoch' | 'cwd' | 'mcp' };
