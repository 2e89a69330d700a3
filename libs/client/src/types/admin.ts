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
  activity: { bucket_seconds: number; points: { at: string; events: number; bytes: number }[] };
  top_principals: { principal: string; sessions: number; events: number; bytes: number }[];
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
  actor: string;
  action: string;
  principal: string | null;
  ref: string | null;
}

export interface AuditList extends Paged {
  entries: AuditEntry[];
}
