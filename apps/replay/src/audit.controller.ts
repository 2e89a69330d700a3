import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { type AnswerOf, timeOf } from '#contracts';
import { DAY_MS, limits } from '#domain';
import { decodeAuditDetails, GovernanceSettings } from '#governance';
import { AuditIndex } from '#projections';
import { type AuditedCall, Operation } from '#runtime';
import { ListCursor } from './list-cursor';

const auditCursors = new ListCursor('audit', ['number', 'number']);

@Controller()
export class AuditController {
  constructor(
    private readonly index: AuditIndex,
    private readonly settings: GovernanceSettings,
  ) {}

  @Operation('admin.audit')
  async audit(@Payload() { grant, request, audit }: AuditedCall<'admin.audit'>): Promise<AnswerOf<'admin.audit'>> {
    const { principal, ref, actor, action, since, limit = limits.defaultPageItems } = request;
    const sinceMs = Math.floor(
      Math.max(since ? Date.parse(since) : 0, Date.now() - this.settings.auditTtlDays * DAY_MS),
    );
    const query = {
      principal,
      ref,
      actor,
      action,
      sinceMs,
      limit: limit + 1,
      after: auditCursors.decode(request.after),
    };
    const found = await this.index.search(grant.tenant, query);
    const { items, ...paging } = auditCursors.page(found, limit, ({ at, position }) => [at, position]);
    const entries = items.map((row) => ({
      at: timeOf(row.at),
      actor: row.actor,
      action: row.action,
      principal: row.principal,
      ref: row.ref,
      token_id: row.token_id,
      outcome: row.outcome ?? (row.id === audit.id ? ('ok' as const) : ('unknown' as const)),
      code: row.code,
      details: decodeAuditDetails(row.details),
    }));
    return { entries, ...paging };
  }
}
