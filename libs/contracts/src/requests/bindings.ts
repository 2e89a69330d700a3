import { type Binding, type Fingerprints, limits } from '#domain';
import { SessionRequest } from './common';
import { Field } from './field';
import * as rules from './rules';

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

export class ProviderRequest extends SessionRequest {
  @Field(rules.name, 'The provider.', { required: true })
  provider!: string;
}

export class PutBindingRequest extends ProviderRequest {
  @Field(rules.object(BindingFields), 'What to remember.', { required: true })
  binding!: Binding;

  @Field(rules.opaque, 'Refuse the put if this lease is lost.')
  lease?: string;
}

export class ResolveBindingRequest extends ProviderRequest {
  @Field(rules.object(FingerprintFields), "The caller's fingerprints today.")
  current?: Fingerprints;
}
