import type { Paged, Paging, ResetPolicy, RetentionPolicy, SessionFilter } from './sessions';

export interface AdminSessionFilter extends SessionFilter {
  principal?: string;
  hold?: boolean;
}

/** When written, a member that is left out stays as it is, and null removes its override. */
export interface PolicyOverrides {
  retention?: Partial<RetentionPolicy> | null;
  reset?: Partial<ResetPolicy> | null;
  max_sessions_per_principal?: number | null;
}

export interface PolicyImpact {
  sessions_affected: number;
  events_affected: number;
}

export interface Stats {
  sessions: { total: number; retained: number; partial: number; aged_out: number; held: number };
  /** The bytes of the commits that the tenant retains, and its quota. */
  usage: { bytes: number; max_bytes: number | null };
  activity: { bucket_seconds: number; points: { at: string; events: number; bytes: number }[] };
  top_principals: { principal: string; sessions: number; events: number; bytes: number }[];
  /** Positions count the tenant's own commits. */
  projection: {
    lag: number;
    shards: {
      shard: number;
      position: number;
      log_position: number;
      lag: number;
      rebuilding: boolean;
      mending: boolean;
    }[];
  };
  last_sweep: {
    started_at: string;
    finished_at: string;
    sessions_pruned: number;
    events_pruned: number;
    sessions_forgotten: number;
  } | null;
  stale: boolean;
}

export interface PrincipalStatus {
  sessions: number;
  held: number;
  erasures_pending: number;
}

export interface PrincipalErasure {
  erased: number;
  held: number;
  /** Present if sessions were left because they are damaged beyond mending. `force` forgets them. */
  damaged?: number;
}

export interface AuditFilter extends Paging {
  principal?: string;
  ref?: string;
  action?: string;
  /** RFC 3339. */
  since?: string;
}

export interface AuditEntry {
  at: string;
  /** The token's subject. */
  actor: string;
  token_id: string | null;
  action: string;
  /** For whom, or to whom, it was done. */
  principal: string | null;
  ref: string | null;
  /** `unknown` while the call runs, if a crash cut it off, and for entries that 0.1.0 wrote. */
  outcome: 'ok' | 'denied' | 'refused' | 'failed' | 'unknown';
  /** The error's code, unless the outcome is `ok` or `unknown`. */
  code: string | null;
  /** What was asked for and done. Its members depend on the action. */
  details: Record<string, unknown>;
}

export interface AuditList extends Paged {
  entries: AuditEntry[];
}
