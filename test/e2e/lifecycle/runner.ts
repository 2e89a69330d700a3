import { ok, sessionPath, Tenant, type User } from '../../support/api';

export const userTurn = { type: 'message', role: 'user', data: { content: 'Hi' } };
export const heartbeat = { type: 'heartbeat', system: true, data: {} };
export const compaction = { type: 'compaction', data: { summary: 'So far' } };

/** A tenant of the shared stack, whose sessions do not reset should a test run at 04:00. */
export async function quietTenant() {
  const tenant = new Tenant();
  const [alice, admin] = [await tenant.user('alice', 'read write bindings'), await tenant.admin()];
  await ok(admin.put('/v1/admin/policy', { reset: { mode: 'none' } }));
  return { tenant, alice, admin };
}

/** The lease and binding calls on one session. */
export function runner(user: User, ref = 'main') {
  const path = (rest: string) => sessionPath(ref, rest);
  return {
    acquire: (more = {}) => user.post(path('/lease'), { holder: 'runner', ttl_seconds: 3600, ...more }),
    renew: (lease: string) => user.post(path('/lease/renew'), { lease }),
    release: (lease: string) => user.post(path('/lease/release'), { lease }),
    leases: async (query?) => (await ok(user.get(path('/leases'), query))).leases,
    generations: async () => (await ok(user.get(path('/generations')))).generations,
    bind: (binding = {}, more = {}) =>
      user.nats('binding.put', { ref, provider: 'cli', binding: { provider_session_id: 'p1', ...binding }, ...more }),
    resolve: async (current = {}, provider = 'cli') =>
      (await user.nats('binding.resolve', { ref, provider, current })).data,
  };
}

export const reasonsOf = (ended: { reason: string | null }[]) => ended.map(({ reason }) => reason);
