import { z } from 'zod';
import { LEASE_END_REASONS, limits, type RequestedSettings } from '#domain';
import { SessionPageRequest, SessionRequest } from '../fields/common';
import { Field } from '../fields/field';
import { GuardedRequest } from '../fields/preconditions';
import * as rules from '../fields/rules';
import { Create } from '../fields/settings';
import { count, named, paging, stopRequested, timestamp } from '../shapes';
import { type Operations, READ, WRITE, WRITE_OR_ADMIN } from './spec';

class AcquireLeaseRequest extends SessionRequest {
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

class LeaseRequest extends SessionRequest {
  @Field(rules.opaque, 'The lease, as it was granted.', { required: true })
  lease!: string;
}

class StopRequest extends GuardedRequest {
  @Field(
    rules.number(0, limits.stopGraceSeconds),
    `How long the run has to append what it has; ${limits.defaultStopGraceSeconds} by default.`,
  )
  grace_seconds?: number;

  @Field(rules.integer(1), 'Stop the run only if it holds this lease.')
  epoch?: number;
}

const leaseGrant = named(
  'LeaseGrant',
  z.object({
    lease: z.string(),
    epoch: count,
    expires_at: timestamp,
    generation: count,
    last_seq: count,
    start_cursor: z.string(),
    stop_requested: stopRequested,
  }),
);

const pastLease = z.object({
  epoch: count,
  holder: z.string(),
  acquired_at: timestamp,
  ended_at: timestamp.nullable(),
  reason: z.enum(LEASE_END_REASONS).nullable(),
});

export const leaseOperations = {
  'lease.acquire': {
    service: 'session-lifecycle',
    access: WRITE,
    request: AcquireLeaseRequest,
    answer: leaseGrant,
    http: { route: 'POST /v1/sessions/:ref/lease', summary: 'Acquire the lease' },
    once: true,
  },
  'lease.renew': {
    service: 'session-lifecycle',
    access: WRITE,
    request: LeaseRequest,
    answer: leaseGrant,
    http: { route: 'POST /v1/sessions/:ref/lease/renew', summary: 'Renew the lease' },
  },
  'lease.release': {
    service: 'session-lifecycle',
    access: WRITE,
    request: LeaseRequest,
    answer: z.null(),
    http: { route: 'POST /v1/sessions/:ref/lease/release', summary: 'Release the lease', status: 204 },
  },
  'session.stop': {
    service: 'session-lifecycle',
    access: WRITE_OR_ADMIN,
    request: StopRequest,
    answer: named('Stop', z.object({ stopping: z.boolean().describe('False if there is no such run.') })),
    http: { route: 'POST /v1/sessions/:ref/stop', summary: 'Ask the current run to finish', status: 202 },
    once: true,
    audited: ['grace_seconds', 'epoch'],
  },
  'session.leases': {
    service: 'replay',
    access: READ,
    request: SessionPageRequest,
    answer: named('LeaseList', z.object({ leases: z.array(pastLease), ...paging })),
    http: { route: 'GET /v1/sessions/:ref/leases', summary: 'List leases, newest first' },
    paged: true,
  },
} satisfies Operations;
