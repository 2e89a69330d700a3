import type * as api from '../api.generated';
import type { FieldsOf, Paging, SessionFilter } from './sessions';

export type {
  AuditList,
  PolicyDifference,
  PolicyImpact,
  PolicyOverrides,
  PrincipalErasure,
  Principal as PrincipalStatus,
  Revocation,
  Stats,
} from '../api.generated';

export type AdminSessionFilter = SessionFilter & Pick<api.Requests['admin.sessions.list'], 'principal' | 'hold'>;

export type PolicyCondition = Pick<api.Requests['admin.policy.put'], 'if_match'>;

export type ErasePrincipalRequest = FieldsOf<'admin.principal.erase'>;

export type AuditFilter = Paging & Omit<api.Requests['admin.audit'], keyof Paging>;

export type AuditEntry = api.AuditList['entries'][number];
