import type { Grant } from '#auth';
import { sessionView } from '#contracts';
import type { Decision, Session } from '#domain';
import type { Context } from '#log';
import type { Platform } from './platform';
import type { Storage } from './storage';

/** For the operations that change a session and answer with its view. */
export async function decideAndView(
  { policies }: Platform,
  { writer }: Storage,
  grant: Grant,
  rule: (session: Session | null, context: Context) => Decision,
) {
  const key = grant.session;
  const policy = await policies.of(key);
  return sessionView(await writer.decide(key, rule), policy, Date.now(), grant.caller.scopes.has('admin'));
}
