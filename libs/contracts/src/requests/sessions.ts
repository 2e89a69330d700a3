import { limits, type Order, type RequestedSettings, type ResetOverrides } from '#domain';
import { After, Limit, OwnerRequest, SessionPageRequest, SessionRequest } from './common';
import { Field } from './field';
import * as rules from './rules';
import { Create, Labels, Reset, StartKnown } from './settings';

export class ReadRequest extends SessionPageRequest {
  @Field(rules.integer(1), 'In place of `after`: start at this event, inclusive.')
  from_seq?: number;

  @Field(rules.generation, 'Which generations to read.')
  generation?: number | 'current' | 'all';

  @Field(rules.oneOf('asc', 'desc'), 'Oldest first (the default), or newest first.')
  order?: Order;

  @Field(rules.repeatable(rules.tag), 'Only events with one of these types.')
  type?: string | string[];

  @Field(rules.repeatable(rules.tag), 'Only events with one of these ids.')
  id?: string | string[];
}

export class ListRequest extends OwnerRequest {
  @Field(rules.prefix, 'Only refs that start with this text, taken literally.')
  prefix?: string;

  @Field(rules.repeatable(rules.labelFilter), 'Only sessions with each of these labels, as key:value.')
  label?: string | string[];

  @Field(rules.oneOf('retained', 'partial', 'aged_out', 'unknown'), 'Only sessions with this availability.')
  availability?: string;

  @Limit()
  limit?: number;

  @After()
  after?: string;
}

export class PutSessionRequest extends SessionRequest implements RequestedSettings {
  @Labels()
  labels?: Record<string, string>;

  @Reset()
  reset?: ResetOverrides;

  @StartKnown()
  start_known?: boolean;
}

export class ResetRequest extends SessionRequest {
  @Field(rules.boolean, "Carry the providers' bindings over.")
  keep_bindings?: boolean;
}

export class EraseRequest extends SessionRequest {
  @Field(rules.boolean, 'Drop the ledger entry too, which frees the ref.')
  forget?: boolean;

  @Field(rules.boolean, 'For admins: forget the session even if it is damaged beyond mending.')
  force?: boolean;

  @Field(rules.boolean, 'With `force`: even if the damaged session was last known to be under a hold.')
  despite_hold?: boolean;
}

export class ReadTokenRequest extends SessionRequest {
  @Field(rules.integer(1, limits.readTokenTtlSeconds), `${limits.defaultReadTokenTtlSeconds} by default.`)
  ttl_seconds?: number;

  @Field(rules.boolean, 'Read the whole session, and outlive resets.')
  all_generations?: boolean;
}

export class AcquireLeaseRequest extends SessionRequest {
  @Field(rules.name, 'Who is writing. Other writers and readers see it.', { required: true })
  holder!: string;

  @Field(rules.integer(1, limits.leaseTtlSeconds), `${limits.defaultLeaseTtlSeconds} by default.`)
  ttl_seconds?: number;

  @Field(rules.boolean, 'Displace the current holder.')
  force?: boolean;

  @Field(rules.boolean, 'Refuse all appends without the lease, but user turns and system events.')
  exclusive?: boolean;

  @Create()
  create?: RequestedSettings;
}

export class LeaseRequest extends SessionRequest {
  @Field(rules.opaque, 'The lease, as it was granted.', { required: true })
  lease!: string;
}
