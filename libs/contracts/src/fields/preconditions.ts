import { NO_HOLD, type Preconditions } from '#domain';
import { SessionRequest } from './common';
import { Field } from './field';
import * as rules from './rules';

/** For a change that somebody has confirmed. If one of these no longer holds, the answer is `STATE_CHANGED`. */
export class GuardedRequest extends SessionRequest implements Preconditions {
  @Field(rules.name, 'Only if this is still the `session_id`.')
  if_session_id?: string;

  @Field(rules.integer(0), 'Only if this is still the `last_seq`.')
  if_last_seq?: number;

  @Field(rules.integer(0), 'Only if no run but this one is under way. 0 for none.')
  if_epoch?: number;

  @Field(rules.name, `Only if this is still the \`hold_id\`, or with "${NO_HOLD}" if there is no hold.`)
  if_hold?: string;
}
