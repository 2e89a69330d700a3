import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { denied, hasPreconditions, invalid, redactionsOf, Refused, setHold } from '#domain';
import { type AuditedCall, type Call, Operation, SessionEditor } from '#runtime';
import { Cascades } from './cascades';
import { Erasures } from './erasures';
import { Redactions } from './redactions';

@Controller()
export class ErasureController {
  constructor(
    private readonly erasures: Erasures,
    private readonly cascades: Cascades,
    private readonly redactions: Redactions,
    private readonly editor: SessionEditor,
  ) {}

  @Operation('session.erase')
  async eraseSession(@Payload() { grant: { caller, session }, request, audit }: AuditedCall<'session.erase'>) {
    const { forget = false, cascade = false, force = false, despite_hold: despiteHold = false } = request;
    if (despiteHold && !force) throw new Refused(invalid('despite_hold goes only with force.'));
    if (force && !caller.scopes.has('admin')) throw new Refused(denied('force needs the "admin" scope.'));
    if (force && cascade) throw new Refused(invalid('Give either force or cascade.'));
    if (force && hasPreconditions(request)) throw new Refused(invalid('force takes no preconditions.'));

    if (cascade) {
      const { attributes } = await this.erasures.beginCascade(audit, session, caller, forget, request);
      const counts = await this.cascades.finish(caller, attributes);
      audit.note(counts);
      return { erasure: 'pending', ...counts } as const;
    }
    const forced = force && (await this.erasures.force(audit, session, { despiteHold }));
    if (!forced) await this.erasures.erase(audit, session, forget, request);
    return { erasure: 'pending' } as const;
  }

  @Operation('session.redact')
  async redact(@Payload() { grant, request, audit }: AuditedCall<'session.redact'>) {
    const session = await this.redactions.record(audit, grant.session, request.seqs, request);
    const redaction = session.attributes.redaction?.done === false ? 'pending' : 'done';
    return { redaction, redactions: redactionsOf(session) } as const;
  }

  @Operation('admin.principal.erase')
  erasePrincipal(@Payload() { grant: { caller, owner }, request, audit }: AuditedCall<'admin.principal.erase'>) {
    return this.erasures.eraseAll(audit, caller, owner, request);
  }

  @Operation('admin.hold.put')
  placeHold(@Payload() { grant, request }: Call<'admin.hold.put'>) {
    const hold = { reason: request.reason };
    return this.editor.decide(grant, (session, { nowMs }) => setHold(session, { nowMs, hold }), request);
  }

  @Operation('admin.hold.delete')
  liftHold(@Payload() { grant, request, audit }: AuditedCall<'admin.hold.delete'>) {
    return this.editor.decide(
      grant,
      (session, { nowMs }) => {
        audit.note({ reason: session?.attributes.hold?.reason ?? null });
        return setHold(session, { nowMs, hold: null });
      },
      request,
    );
  }
}
