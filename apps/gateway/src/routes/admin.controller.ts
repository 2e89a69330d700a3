import { Controller, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { exportLines } from '../export-lines';
import type { HttpCall } from '../http/http-call';
import { Call, Route } from '../http/route';
import { Services } from '../services';

/** A principal may have 100,000 sessions, and each takes a commit. */
const ERASE_PRINCIPAL_TIMEOUT_MS = 300_000;

@ApiTags('Admin')
@Controller()
export class AdminController {
  constructor(private readonly services: Services) {}

  @Route('GET /v1/admin/sessions', 'admin.sessions.list', {
    summary: "List the tenant's sessions",
    answer: 'SessionList',
  })
  sessions(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('GET /v1/admin/stats', 'admin.stats', { summary: "View the tenant's statistics", answer: 'Stats' })
  stats(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('GET /v1/admin/policy', 'admin.policy.get', {
    summary: "View the tenant's overrides",
    answer: 'PolicyOverrides',
  })
  policy(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('PUT /v1/admin/policy', 'admin.policy.put', {
    summary: "Change the tenant's overrides, or try a change",
    answer: 'PolicyChange',
  })
  putPolicy(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('PUT /v1/admin/sessions/:ref/hold', 'admin.hold.put', { summary: 'Place a legal hold', answer: 'Session' })
  placeHold(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('DELETE /v1/admin/sessions/:ref/hold', 'admin.hold.delete', {
    summary: 'Lift a legal hold',
    answer: 'Session',
  })
  liftHold(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('POST /v1/admin/sweep', 'admin.sweep', { summary: 'Start the next sweep now', answer: 'Empty', status: 202 })
  sweep(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('POST /v1/admin/tokens/revoke', 'admin.tokens.revoke', { summary: 'Revoke tokens', answer: 'Empty' })
  revoke(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('GET /v1/admin/audit', 'admin.audit', { summary: 'Search the audit trail, newest first', answer: 'AuditList' })
  audit(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('GET /v1/admin/principals/:principal', 'admin.principal.get', {
    summary: "Count a principal's sessions and pending erasures",
    answer: 'Principal',
  })
  principal(@Call() call: HttpCall) {
    return this.services.ask(call);
  }

  @Route('DELETE /v1/admin/principals/:principal', 'admin.principal.erase', {
    summary: "Erase and forget a principal's sessions",
    answer: 'PrincipalErasure',
    status: 202,
  })
  erasePrincipal(@Call() call: HttpCall) {
    return this.services.ask(call, ERASE_PRINCIPAL_TIMEOUT_MS);
  }

  @Route('GET /v1/admin/principals/:principal/export', 'admin.principal.export', {
    summary: "Export a principal's sessions",
    alternative: ['application/x-ndjson', "Each session's view, then all its retained events, a line each."],
  })
  async exportPrincipal(@Call() call: HttpCall, @Res() reply: FastifyReply): Promise<void> {
    const lines = await exportLines(this.services, call, reply);
    void reply.header('content-type', 'application/x-ndjson').send(lines);
  }
}
