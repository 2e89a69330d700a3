import { Injectable } from '@nestjs/common';
import { type Caller, Grant, type Target } from '#auth';
import { type OperationName, type Problem, specOf } from '#contracts';
import { holdsToken, isPlainText, limits, type Refusal } from '#domain';
import { AuditRecord, AuditTrail } from '#governance';
import { RateLimiter } from '#shares';

/** A call that may end up in the audit trail. */
export interface AuditedCallEntry {
  readonly record: AuditRecord;
  finish(problem: Problem | null): Promise<void>;
}

/** Decides which calls are recorded. */
@Injectable()
export class CallAudit {
  // For calls that never got as far as an action. A principal's bound is lower, so that one cannot hide another's attempts.
  private readonly ofPrincipal = new RateLimiter(1 / 6, 20);
  private readonly ofTenant = new RateLimiter(1, 100);

  constructor(private readonly trail: AuditTrail) {}

  /** Null for a call of no interest. `fields` have not been validated yet. */
  open(
    name: OperationName,
    caller: Caller,
    target: Target,
    checked: Grant | Refusal,
    fields: Record<string, unknown>,
  ): AuditedCallEntry | null {
    const { access, auditsItself, audited = [], usesReserve } = specOf(name);
    const namesAnother = (target.principal ?? caller.principal) !== caller.principal;
    const isAdminCall =
      checked instanceof Grant ? checked.asAdmin : access.scope === 'admin' || (access.orAdmin && namesAnother);
    if (!isAdminCall && !auditsItself) return null;

    const principal = target.principal ?? (access.scope === 'admin' ? undefined : caller.principal);
    // In a search of the trail, the names are a filter and not a target.
    const named = name === 'admin.audit' ? {} : { principal, ref: target.ref };
    const record = new AuditRecord(this.trail, caller, name, named, usesReserve ? 'reserve' : 'audit');
    for (const field of audited) {
      const value = fields[field];
      const isFitText = isPlainText(value, limits.holdReasonCodePoints) && !holdsToken(value);
      if (typeof value === 'boolean' || typeof value === 'number' || isFitText) record.note({ [field]: value });
    }

    const finish = async (problem: Problem | null) => {
      const notable = isAdminCall || !problem || problem.code === 'PERMISSION_DENIED' || problem.code === 'ON_HOLD';
      if (record.hasBegun || (notable && this.isWithinBounds(caller))) await record.finish(problem);
    };
    return { record, finish };
  }

  private isWithinBounds({ ownerHash, tenantHash }: Caller): boolean {
    return this.ofPrincipal.allows(ownerHash) && this.ofTenant.allows(tenantHash);
  }
}
