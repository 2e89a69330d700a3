import { z } from 'zod';
import { PrincipalRequest } from '../fields/common';
import { Field } from '../fields/field';
import { GuardedRequest } from '../fields/preconditions';
import * as rules from '../fields/rules';
import { count, named, paging } from '../shapes';
import { sessionShape } from './sessions';
import { ADMIN, type Operations } from './spec';

class ErasePrincipalRequest extends PrincipalRequest {
  @Field(
    rules.boolean,
    'Also forget the sessions that are damaged beyond mending, unless one was last known to be held.',
  )
  force?: boolean;

  @Field(rules.integer(0), 'Only if the principal still has this many `sessions`.')
  if_sessions?: number;

  @Field(rules.integer(0), 'Only if this many are still `held`.')
  if_held?: number;
}

class ExportRequest extends PrincipalRequest {
  @Field(rules.text(0, 4096), 'The `next_cursor` of the page before.')
  after?: string;

  @Field(rules.boolean, "Add each hold's reason, which is the admins' own, and not for the principal.")
  hold_reasons?: boolean;
}

class LiftHoldRequest extends GuardedRequest {
  @Field(rules.name, 'The principal.', { required: true })
  declare principal: string;
}

class PlaceHoldRequest extends LiftHoldRequest {
  @Field(rules.holdReason, 'Why. Only admins see it.', { required: true })
  reason!: string;
}

const principal = named(
  'Principal',
  z.object({
    sessions: count,
    held: count,
    erasures_pending: count,
    hidden_events: count.optional().describe('Stored, but outside the window, so in no export. Absent if none.'),
    similar: z
      .array(z.string())
      .optional()
      .describe('If it has no session: principals that have, and differ only in case, spaces or quotes.'),
  }),
);

const erasure = named(
  'PrincipalErasure',
  z.object({
    erased: count,
    held: count,
    damaged: count
      .optional()
      .describe('Sessions that were left because they are damaged beyond mending. `force` forgets them.'),
  }),
);

const exportPage = z.object({
  records: z.array(z.unknown()).describe("Each session's view, then all its retained events, then their blobs."),
  ...paging,
});

export const principalOperations = {
  'admin.hold.put': {
    service: 'retention',
    access: ADMIN,
    request: PlaceHoldRequest,
    answer: sessionShape,
    http: { route: 'PUT /v1/admin/sessions/:ref/hold', summary: 'Place a legal hold' },
    audited: ['reason'],
    usesReserve: true,
  },
  'admin.hold.delete': {
    service: 'retention',
    access: ADMIN,
    request: LiftHoldRequest,
    answer: sessionShape,
    http: { route: 'DELETE /v1/admin/sessions/:ref/hold', summary: 'Lift a legal hold' },
    usesReserve: true,
  },
  'admin.principal.get': {
    service: 'replay',
    access: ADMIN,
    request: PrincipalRequest,
    answer: principal,
    http: {
      route: 'GET /v1/admin/principals/:principal',
      summary: "Count a principal's sessions and pending erasures",
    },
  },
  'admin.principal.erase': {
    service: 'retention',
    access: ADMIN,
    request: ErasePrincipalRequest,
    answer: erasure,
    http: {
      route: 'DELETE /v1/admin/principals/:principal',
      summary: "Erase and forget a principal's sessions",
      status: 202,
    },
    once: true,
    // A principal may have 100,000 sessions, and each takes a commit.
    timeoutMs: 300_000,
    audited: ['force'],
    usesReserve: true,
  },
  'admin.principal.export': {
    service: 'replay',
    access: ADMIN,
    request: ExportRequest,
    answer: exportPage,
    http: {
      route: 'GET /v1/admin/principals/:principal/export',
      summary: "Export a principal's sessions",
      alternative: [
        'application/x-ndjson',
        "Each session's view, then all its retained events, then their blobs, a line each.",
      ],
    },
    paged: true,
    audited: ['hold_reasons'],
    auditsItself: true,
  },
} satisfies Operations;
