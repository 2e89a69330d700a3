interface OperationSpec {
  /** Absent for operations that exist only over NATS. */
  route?: `${'GET' | 'PUT' | 'POST' | 'DELETE'} /${string}`;
  /** Fields that go in the query string although the request has a body. */
  query?: readonly string[];
  /** Repeating it after an unknown outcome could do it twice, or refuse the caller for its own first try. */
  once?: true;
  /** How long the server may work on it, where that is longer than a client commonly waits. */
  minTimeoutMs?: number;
}

const SESSION = '/v1/sessions/{ref}';
const query = ['principal'];

const operations = {
  'events.append': { route: `POST ${SESSION}/events`, query },
  'events.read': { route: `GET ${SESSION}/events` },
  'messages.read': { route: `GET ${SESSION}/messages` },
  'sessions.list': { route: 'GET /v1/sessions' },
  'session.get': { route: `GET ${SESSION}` },
  'session.put': { route: `PUT ${SESSION}`, query },
  'session.generations': { route: `GET ${SESSION}/generations` },
  'session.leases': { route: `GET ${SESSION}/leases` },
  'session.reset': { route: `POST ${SESSION}/reset`, query, once: true },
  'session.erase': { route: `DELETE ${SESSION}`, once: true },
  'read-token.create': { route: `POST ${SESSION}/read-tokens`, query },
  'lease.acquire': { route: `POST ${SESSION}/lease`, query, once: true },
  'lease.renew': { route: `POST ${SESSION}/lease/renew`, query },
  'lease.release': { route: `POST ${SESSION}/lease/release`, query },
  'policy.get': { route: 'GET /v1/policy' },
  'binding.put': {},
  'binding.resolve': {},
  'binding.clear': {},
  'admin.sessions.list': { route: 'GET /v1/admin/sessions' },
  'admin.stats': { route: 'GET /v1/admin/stats' },
  'admin.policy.get': { route: 'GET /v1/admin/policy' },
  'admin.policy.put': { route: 'PUT /v1/admin/policy', query: ['dry_run'] },
  'admin.hold.put': { route: 'PUT /v1/admin/sessions/{ref}/hold', query },
  'admin.hold.delete': { route: 'DELETE /v1/admin/sessions/{ref}/hold' },
  'admin.principal.get': { route: 'GET /v1/admin/principals/{principal}' },
  'admin.principal.erase': { route: 'DELETE /v1/admin/principals/{principal}', once: true, minTimeoutMs: 300_000 },
  'admin.principal.export': { route: 'GET /v1/admin/principals/{principal}/export' },
  'admin.tokens.revoke': { route: 'POST /v1/admin/tokens/revoke' },
  'admin.sweep': { route: 'POST /v1/admin/sweep' },
  'admin.audit': { route: 'GET /v1/admin/audit' },
} satisfies Record<string, OperationSpec>;

export type Operation = keyof typeof operations;

export const OPERATIONS: Record<Operation, OperationSpec> = operations;
