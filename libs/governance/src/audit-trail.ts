import { Injectable } from '@nestjs/common';
import { AUDIT_STREAM, auditSubject, BrokerFull, Bus, type Claim, NoRoom, Room, Stream } from '#broker';
import { Outage } from '#domain';
import { type AuditEntry, encodeAuditEntry } from './audit-entry';

/** An action that may use the reserve claims it for its entries too. */
export type AuditClaim = Extract<Claim, 'audit' | 'reserve'>;

@Injectable()
export class AuditTrail {
  readonly stream: Stream;

  constructor(
    bus: Bus,
    private readonly room: Room,
  ) {
    this.stream = new Stream(bus, AUDIT_STREAM, false);
  }

  async write(entry: AuditEntry, claim: AuditClaim): Promise<void> {
    const bytes = encodeAuditEntry(entry);
    try {
      await this.room.take(claim, bytes.length, 'audit');
      await this.stream[claim === 'reserve' ? 'force' : 'publish'](auditSubject(entry.tenantHash), bytes);
    } catch (cause) {
      const why = cause instanceof NoRoom || cause instanceof BrokerFull ? ` ${cause.message}` : '';
      throw new Outage(`The call was not carried out, because it cannot be audited.${why}`, cause);
    }
  }
}
