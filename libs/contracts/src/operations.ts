import type { Access } from '#auth';
import * as admin from './requests/admin';
import { AppendRequest } from './requests/append';
import { ProviderRequest, PutBindingRequest, ResolveBindingRequest } from './requests/bindings';
import { EmptyRequest, SessionPageRequest, SessionRequest } from './requests/common';
import type { Dto } from './requests/field';
import * as sessions from './requests/sessions';

export interface OperationSpec {
  readonly access: Access;
  readonly request: Dto;
  /** Its answer is a page, which may have megabytes. */
  readonly paged?: true;
  /** The fields of the request that its audit entry keeps. */
  readonly audited?: readonly string[];
  /** Its handler begins the audit entry, because only that can tell what the entry is to say. */
  readonly auditsItself?: true;
  /** It frees or protects history, so its audit entry may use the reserve of a full log. */
  readonly usesReserve?: true;
  /** A field that HTTP takes in this operation's body, though it travels elsewhere for the others. */
  readonly inBody?: string;
}

const READ_EVENTS: Access = { scope: 'read', orAdmin: true, orReadToken: true };
const READ: Access = { scope: 'read', orAdmin: true };
const WRITE: Access = { scope: 'write' };
const WRITE_OR_ADMIN: Access = { scope: 'write', orAdmin: true };
const BINDINGS: Access = { scope: 'bindings' };
const ADMIN: Access = { scope: 'admin' };

/** Everything that a caller can ask for. A request reaches a handler only through its entry here. */
export const operations = {
  'events.append': { access: WRITE, request: AppendRequest },
  'events.read': { access: READ_EVENTS, request: sessions.ReadRequest, paged: true },
  'messages.read': { access: READ_EVENTS, request: sessions.ReadRequest, paged: true },

  'sessions.list': { access: READ, request: sessions.ListRequest, paged: true },
  'session.get': { access: READ, request: SessionRequest },
  'session.generations': { access: READ, request: SessionPageRequest, paged: true },
  'session.leases': { access: READ, request: SessionPageRequest, paged: true },
  'session.put': { access: WRITE, request: sessions.PutSessionRequest },
  'session.reset': { access: WRITE_OR_ADMIN, request: sessions.ResetRequest, audited: ['keep_bindings'] },
  'session.erase': {
    access: WRITE_OR_ADMIN,
    request: sessions.EraseRequest,
    audited: ['forget', 'force', 'despite_hold'],
    auditsItself: true,
    usesReserve: true,
  },
  'read-token.create': { access: { scope: 'read' }, request: sessions.ReadTokenRequest },

  'lease.acquire': { access: WRITE, request: sessions.AcquireLeaseRequest },
  'lease.renew': { access: WRITE, request: sessions.LeaseRequest },
  'lease.release': { access: WRITE, request: sessions.LeaseRequest },

  'binding.put': { access: BINDINGS, request: PutBindingRequest },
  'binding.resolve': { access: BINDINGS, request: ResolveBindingRequest },
  'binding.clear': { access: BINDINGS, request: ProviderRequest },

  'policy.get': { access: { scope: 'any' }, request: EmptyRequest },

  'admin.sessions.list': { access: ADMIN, request: admin.AdminListRequest, paged: true },
  'admin.stats': { access: ADMIN, request: admin.StatsRequest },
  'admin.policy.get': { access: ADMIN, request: EmptyRequest },
  'admin.policy.put': { access: ADMIN, request: admin.PutPolicyRequest, auditsItself: true, usesReserve: true },
  'admin.hold.put': { access: ADMIN, request: admin.PlaceHoldRequest, audited: ['reason'], usesReserve: true },
  'admin.hold.delete': { access: ADMIN, request: admin.LiftHoldRequest, usesReserve: true },
  'admin.principal.get': { access: ADMIN, request: admin.PrincipalRequest },
  'admin.principal.erase': {
    access: ADMIN,
    request: admin.ErasePrincipalRequest,
    audited: ['force'],
    usesReserve: true,
  },
  'admin.principal.export': { access: ADMIN, request: admin.ExportRequest, paged: true, auditsItself: true },
  'admin.tokens.revoke': {
    access: ADMIN,
    request: admin.RevokeRequest,
    inBody: 'principal',
    audited: ['jti', 'principal'],
    usesReserve: true,
  },
  'admin.sweep': { access: ADMIN, request: EmptyRequest, usesReserve: true },
  'admin.audit': { access: ADMIN, request: admin.AuditRequest, paged: true },
} satisfies Record<string, OperationSpec>;

export type OperationName = keyof typeof operations;
export type RequestOf<Name extends OperationName> = InstanceType<(typeof operations)[Name]['request']>;

export const operationSubject = (name: OperationName) => `sessionlog.v1.${name}`;

/** An operation that only reads. When it cannot, it says that availability is unknown. */
export function isRead(name: OperationName): boolean {
  return (
    operations[name].access.scope === 'read' || name === 'admin.sessions.list' || name === 'admin.principal.export'
  );
}
