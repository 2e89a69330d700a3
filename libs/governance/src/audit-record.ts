import { randomUUID } from 'node:crypto';
import type { Caller, Target } from '#auth';
import type { Problem } from '#contracts';
import type { AuditEntry } from './audit-entry';
import type { AuditClaim, AuditTrail } from './audit-trail';

export type Actor = Pick<Caller, 'tenantHash' | 'principal' | 'jti'>;

/** One action's entry in the audit trail. */
export class AuditRecord {
  private entry: AuditEntry;
  private begun: Promise<void> | undefined;

  constructor(
    private readonly trail: AuditTrail,
    caller: Actor,
    action: string,
    { principal, ref }: Target,
    private claim: AuditClaim,
  ) {
    const names = { actor: caller.principal, tokenId: caller.jti, principal: principal ?? null, ref: ref ?? null };
    this.entry = { id: randomUUID(), tenantHash: caller.tenantHash, atMs: Date.now(), action, ...names };
  }

  get hasBegun(): boolean {
    return this.begun !== undefined;
  }

  get id(): string {
    return this.entry.id;
  }

  get atMs(): number {
    return this.entry.atMs;
  }

  /** Adds to what the entry says was asked for or done. */
  note(details: object): this {
    const given = Object.entries({ ...this.entry.details, ...details }).filter(([, value]) => value !== undefined);
    if (given.length > 0) this.entry = { ...this.entry, details: Object.fromEntries(given) };
    return this;
  }

  /** Comes before the action, so that nothing happens unrecorded. Only the first call counts. */
  begin(
    amended: Partial<Pick<AuditEntry, 'id' | 'atMs' | 'action' | 'ref' | 'itemsDone'>> = {},
    claim = this.claim,
  ): Promise<void> {
    if (this.begun) return this.begun;
    [this.entry, this.claim] = [{ ...this.entry, ...amended }, claim];
    return (this.begun = this.trail.write(this.entry, claim));
  }

  /** Never fails: what has happened stands, and the entry then stays without an outcome. */
  async finish(problem: Problem | null): Promise<void> {
    const entry = { ...this.entry, outcome: outcomeOf(problem), code: problem?.code };
    const claim = this.begun ? this.claim : 'audit';
    await Promise.resolve(this.begun)
      .then(() => this.trail.write(entry, claim))
      .catch(() => undefined);
  }
}

function outcomeOf(problem: Problem | null): AuditEntry['outcome'] {
  if (!problem) return 'ok';
  if (problem.code === 'PERMISSION_DENIED') return 'denied';
  return problem.status >= 500 ? 'failed' : 'refused';
}
