import { ok, sessionPath, type User } from '../../support/api';

/** Days pass in these specs, and a daily reset would add generations that none of them asked for. */
export const keeping = (message_ttl_days: number | null, more = {}) => ({
  retention: { message_ttl_days, prune_grace_hours: 0, ...more },
  reset: { mode: 'none' },
});

/** What a page of all generations claims, and the `seq` of its events. */
export async function claims(user: User, ref = 'main', query = {}) {
  const { availability, reason, missing, events } = await ok(
    user.read(ref, { generation: 'all', limit: 500, ...query }),
  );
  return { availability, reason, missing, seqs: events.map(({ seq }) => seq) };
}

export const retained = (...seqs: number[]) => ({ availability: 'retained', reason: null, missing: null, seqs });
export const unknown = { availability: 'unknown', reason: 'session_not_found', missing: null, seqs: [] };

/** Events 1 to `toSeq` are gone, and `seqs` are left. */
export const lost = (toSeq: number, seqs: number[] = [], reason = 'outside_retention_window') => ({
  availability: seqs.length > 0 ? 'partial' : 'aged_out',
  reason,
  missing: { from_seq: 1, to_seq: toSeq },
  seqs,
});

export const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, i) => from + i);

const holdPath = (ref: string) => sessionPath(ref, '/hold').replace('/v1', '/v1/admin');
export const placeHold = (admin: User, ref = 'main') =>
  admin.put(holdPath(ref), { reason: 'Case 7' }, { principal: 'alice' });
export const liftHold = (admin: User, ref = 'main') => admin.delete(holdPath(ref), { principal: 'alice' });
