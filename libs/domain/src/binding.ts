import { digest } from './address';
import { type Decision, record, unchanged } from './change';
import { begin, replan } from './deadlines';
import { currentLease } from './lease';
import { limits } from './limits';
import { isRefusal, noSuchSession, type Refusal } from './refusal';
import type { Profile, Session } from './session';
import type { Moment } from './settings';

export interface Fingerprints {
  readonly auth_profile_id?: string;
  readonly auth_epoch?: string;
  readonly cwd_hash?: string;
  readonly mcp_config_hash?: string;
  readonly mcp_resume_hash?: string;
  readonly system_prompt_hash?: string;
}

export interface Binding extends Fingerprints {
  readonly provider_session_id: string;
}

export type Resolution =
  | { readonly decision: 'none'; readonly reason?: 'missing' }
  | { readonly decision: 'reuse'; readonly provider_session_id: string; readonly drift: 'system_prompt'[] }
  | { readonly decision: 'invalid'; readonly reason: 'auth_profile' | 'auth_epoch' | 'cwd' | 'mcp' };

export interface PutBinding extends Moment {
  readonly provider: string;
  readonly bindingId: string;
  readonly lease?: string;
  /** The session as it was when the request arrived. */
  readonly seen: Profile;
}

const slotOf = (profile: Profile, provider: string) => digest(profile.salt, 'provider', provider);

export function bindingIdOf({ profile }: Session, provider: string): string | undefined {
  return profile.bindings[slotOf(profile, provider)];
}

export function resolveBinding(stored: Binding | null, current: Fingerprints): Resolution {
  if (!stored) return { decision: 'none' };
  const checks = [
    ['auth_profile_id', 'auth_profile'],
    ['auth_epoch', 'auth_epoch'],
    ['cwd_hash', 'cwd'],
    [stored.mcp_resume_hash === undefined ? 'mcp_config_hash' : 'mcp_resume_hash', 'mcp'],
  ] as const;
  const failed = checks.find(([field]) => stored[field] !== current[field]);
  if (failed) return { decision: 'invalid', reason: failed[1] };

  const drifted = stored.system_prompt_hash !== current.system_prompt_hash;
  return {
    decision: 'reuse',
    provider_session_id: stored.provider_session_id,
    drift: drifted ? ['system_prompt'] : [],
  };
}

export function putBinding(session: Session | null, command: PutBinding): Decision {
  if (!session) return noSuchSession;
  const change = begin(session, command.nowMs);
  const { profile } = change.session;
  const lease = command.lease === undefined ? null : currentLease(change.session, command.lease);
  if (lease && isRefusal(lease)) return lease;

  // The provider's session remembers what was erased here. A put that raced the erasure must not bring it back.
  const { seen } = command;
  if (profile.vacant || profile.life !== seen.life || profile.erasure?.commit !== seen.erasure?.commit) return erased;

  const bindings = { ...profile.bindings, [slotOf(profile, command.provider)]: command.bindingId };
  if (Object.keys(bindings).length > limits.bindingsPerSession) return tooManyProviders;
  return replan(record(change, { fact: 'bindings_changed', bindings }), command.resetPolicy);
}

export function clearBinding(session: Session | null, command: Moment & { readonly provider: string }): Decision {
  if (!session) return noSuchSession;
  const change = begin(session, command.nowMs);
  const { profile } = change.session;
  const { [slotOf(profile, command.provider)]: cleared, ...bindings } = profile.bindings;
  if (cleared === undefined) return unchanged(session);
  return replan(record(change, { fact: 'bindings_changed', bindings }), command.resetPolicy);
}

const erased: Refusal = { code: 'NOT_FOUND', detail: 'The session was erased. Write to it before binding it again.' };

const tooManyProviders: Refusal = {
  code: 'TOO_LARGE',
  detail: `A session can be bound to ${limits.bindingsPerSession} providers.`,
  limit: limits.bindingsPerSession,
};
