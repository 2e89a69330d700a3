import { limits } from '#domain';
import { Field } from './field';
import * as rules from './rules';

export class EmptyRequest {}

export class OwnerRequest {
  @Field(rules.name, "Whose sessions, if not the token's own. Needs `delegate` or `admin`.")
  principal?: string;
}

export class SessionRequest extends OwnerRequest {
  @Field(rules.ref, "The session's name.", { required: true })
  ref!: string;
}

export class PrincipalRequest {
  @Field(rules.name, 'The principal.', { required: true })
  principal!: string;
}

export const Limit = () =>
  Field(rules.integer(1, limits.pageItems), `At most this many; ${limits.defaultPageItems} by default.`);
export const After = () => Field(rules.opaque, 'A cursor: give what comes next. Empty counts as absent.');

export const ThroughSeq = () =>
  Field(rules.integer(1), 'Its generation, from the start through this event. By default the last one.');

export class SessionPageRequest extends SessionRequest {
  @Limit()
  limit?: number;

  @After()
  after?: string;
}
