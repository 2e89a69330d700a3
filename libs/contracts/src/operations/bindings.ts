import { z } from 'zod';
import { type Binding, type Fingerprints, limits } from '#domain';
import { SessionRequest } from '../fields/common';
import { Field } from '../fields/field';
import * as rules from '../fields/rules';
import { emptyAnswer } from '../shapes';
import type { Operations } from './spec';

const fingerprint = rules.text(0, limits.bindingFieldCodePoints);

class FingerprintFields implements Fingerprints {
  @Field(fingerprint, 'The account at the provider.')
  auth_profile_id?: string;

  @Field(fingerprint, "Changes when that account's credentials do.")
  auth_epoch?: string;

  @Field(fingerprint, 'The working directory.')
  cwd_hash?: string;

  @Field(fingerprint, 'The whole MCP configuration.')
  mcp_config_hash?: string;

  @Field(fingerprint, 'The part of the MCP configuration that a resumed session depends on.')
  mcp_resume_hash?: string;

  @Field(fingerprint, 'The system prompt.')
  system_prompt_hash?: string;
}

class BindingFields extends FingerprintFields implements Binding {
  @Field(rules.text(1, limits.bindingFieldCodePoints), "The provider's own session id.", { required: true })
  provider_session_id!: string;
}

class ProviderRequest extends SessionRequest {
  @Field(rules.name, 'The provider.', { required: true })
  provider!: string;
}

class PutBindingRequest extends ProviderRequest {
  @Field(rules.object(BindingFields), 'What to remember.', { required: true })
  binding!: Binding;

  @Field(rules.opaque, 'Refuse the put if this lease is lost.')
  lease?: string;
}

class ResolveBindingRequest extends ProviderRequest {
  @Field(rules.object(FingerprintFields), "The caller's fingerprints today.")
  current?: Fingerprints;
}

const resolution = z.union([
  z.object({
    decision: z.literal('none'),
    reason: z.literal('missing').optional().describe('There was a binding, and the store has lost it.'),
  }),
  z.object({ decision: z.literal('reuse'), provider_session_id: z.string(), drift: z.array(z.string()) }),
  z.object({ decision: z.literal('invalid'), reason: z.enum(['auth_profile', 'auth_epoch', 'cwd', 'mcp']) }),
]);

/** They have no routes, so that a provider's identifiers never leave through the gateway. */
export const bindingOperations = {
  'binding.put': {
    service: 'session-lifecycle',
    access: { scope: 'bindings' },
    request: PutBindingRequest,
    answer: emptyAnswer,
  },
  'binding.resolve': {
    service: 'session-lifecycle',
    access: { scope: 'bindings' },
    request: ResolveBindingRequest,
    answer: resolution,
  },
  'binding.clear': {
    service: 'session-lifecycle',
    access: { scope: 'bindings' },
    request: ProviderRequest,
    answer: emptyAnswer,
  },
} satisfies Operations;
