import { randomUUID } from 'node:crypto';
import type { Caller } from '#auth';
import { Outage } from '#domain';
import type { Bus } from './bus';
import { type Claim, NoRoom, type Room } from './room';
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

  constructor(
    bus: Bus,
    private readonly room: Room,
  ) {
    this.stream = new Stream(bus, AUDIT_STREAM, false);
  }

  /** Comes before the action, so that nothing happens unrecorded. An action that may use the reserve claims it here too. */
  async record(
    actor: Caller,
    action: string,
    target: { principal?: string; ref?: string },
    claim: Extract<Claim, 'audit' | 'reserve'>,
  ): Promise<void> {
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
    const bytes = Buffer.from(JSON.stringify(entry));
    try {
      await this.room.take(claim, bytes.length);
      await this.stream.publish(auditSubject(actor.tenantHash), bytes);
    } catch (cause) {
      const why = cause instanceof NoRoom ? ` ${cause.message}` : '';
      throw new Outage(`The call was not carried out, because it cannot be audited.${why}`, cause);
    }
  }
}
