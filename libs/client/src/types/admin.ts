import type * as api from '../api.generated';
import type { Paging, SessionFilter } from './sessions';

export type {
  AuditList,
  PolicyImpact,
  PolicyOverrides,
  PrincipalErasure,
  Principal as PrincipalStatus,
  Stats,
} from '../api.generated';

export type AdminSessionFilter = SessionFilter & Pick<api.Requests['admin.sessions.list'], 'principal' | 'hold'>;

export type AuditFilter = Paging & Omit<api.Requests['admin.audit'], keyof Paging>;

export type AuditEntry = api.AuditList['entries'][number];
