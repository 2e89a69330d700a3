import { digest } from './address';
import { type Decision, record, unchanged } from './change';
import { begin, replan } from './deadlines';
import { currentLease } from './lease';
import { limits } from './limits';
import { isRefusal, noSuchSession, type Refusal } from './refusal';
import type { Attributes, Session } from './session';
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
  readonly seen: Attributes;
}

const slotOf = (attributes: Attributes, provider: string) => digest(attributes.salt, 'provider', provider);

export function bindingIdOf({ attributes }: Session, provider: string): string | undefined {
  return attributes.bindings[slotOf(attributes, provider)];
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
  const { attributes } = change.session;
  const lease = command.lease === undefined ? null : currentLease(change.session, command.lease);
  if (lease && isRefusal(lease)) return lease;

  // The provider's session remembers what was erased here. A put that raced the erasure must not bring it back.
  const { seen } = command;
  if (
    attributes.erased ||
    attributes.incarnation !== seen.incarnation ||
    attributes.erasure?.commit !== seen.erasure?.commit
  )
    return erased;

  const bindings = { ...attributes.bindings, [slotOf(attributes, command.provider)]: command.bindingId };
  if (Object.keys(bindings).length > limits.bindingsPerSession) return tooManyProviders;
  return replan(record(change, { fact: 'bindings_changed', bindings }), command.resetPolicy);
}

export function clearBinding(session: Session | null, command: Moment & { readonly provider: string }): Decision {
  if (!session) return noSuchSession;
  const change = begin(session, command.nowMs);
  const { attributes } = change.session;
  const { [slotOf(attributes, command.provider)]: cleared, ...bindings } = attributes.bindings;
  if (cleared === undefined) return unchanged(session);
  return replan(record(change, { fact: 'bindings_changed', bindings }), command.resetPolicy);
}

const erased: Refusal = { code: 'NOT_FOUND', detail: 'The session was erased. Write to it before binding it again.' };

const tooManyProviders: Refusal = {
  code: 'TOO_LARGE',
  detail: `A session can be bound to ${limits.bindingsPerSession} providers.`,
  limit: limits.bindingsPerSession,
};
