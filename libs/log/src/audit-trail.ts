import { randomUUID } from 'node:crypto';
import type { Caller } from '#auth';
import { Outage } from '#domain';
import type { Bus } from './bus';
import { Stream } from './stream';
import { AUDIT_STREAM, auditSubject } from './subjects';

export interface AuditEntry {
  readonly format: 1;
  readonly id: string;
  readonly tenantHash: string;
  readonly atMs: number;
  readonly actor: string;
  readonly action: string;
  readonly principal: string | null;
  readonly ref: string | null;
}

export class AuditTrail {
  readonly stream: Stream;

  constructor(bus: Bus) {
    this.stream = new Stream(bus, AUDIT_STREAM, false);
  }

  /** Comes before the action, so that nothing happens unrecorded. */
  async record(actor: Caller, action: string, target: { principal?: string; ref?: string }): Promise<void> {
    const entry: AuditEntry = {
      format: 1,
      id: randomUUID(),
      tenantHash: actor.tenantHash,
      atMs: Date.now(),
      actor: actor.principal,
      action,
      principal: target.principal ?? null,
      ref: target.ref ?? null,
    };
    try {
      await this.stream.publish(auditSubject(actor.tenantHash), Buffer.from(JSON.stringify(entry)));
    } catch (cause) {
      throw new Outage('The call was not carried out, because it cannot be audited.', cause);
    }
  }
}
