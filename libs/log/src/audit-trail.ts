import { type ErrorCode, Outage } from '#domain';
import type { Bus } from './bus';
import { type Claim, NoRoom, type Room } from './room';
import { Stream } from './stream';
import { AUDIT_STREAM, auditSubject } from './subjects';

/** `failed` is an outage or a bug, after which some of the action may have happened. */
export type AuditOutcome = 'ok' | 'denied' | 'refused' | 'failed';

/** An action is recorded before it happens, and again, under the same id, with its outcome. */
export interface AuditEntry {
  readonly format: 1;
  readonly id: string;
  readonly tenantHash: string;
  readonly atMs: number;
  readonly actor: string;
  readonly action: string;
  readonly principal: string | null;
  readonly ref: string | null;
  /** 0.1.0 wrote none of these. */
  readonly tokenId?: string;
  readonly outcome?: AuditOutcome;
  readonly code?: ErrorCode;
  readonly details?: object;
  /** For an action of several calls, how far it had come before this one. An earlier call, repeated, takes nothing back. */
  readonly progress?: number;
}

/** An action that may use the reserve claims it for its entries too. */
export type AuditClaim = Extract<Claim, 'audit' | 'reserve'>;

export class AuditTrail {
  readonly stream: Stream;

  constructor(
    bus: Bus,
    private readonly room: Room,
  ) {
    this.stream = new Stream(bus, AUDIT_STREAM, false);
  }

  async write(entry: AuditEntry, claim: AuditClaim): Promise<void> {
    const bytes = Buffer.from(JSON.stringify(entry));
    try {
      await this.room.take(claim, bytes.length);
      await this.stream.publish(auditSubject(entry.tenantHash), bytes);
    } catch (cause) {
      const why = cause instanceof NoRoom ? ` ${cause.message}` : '';
      throw new Outage(`The call was not carried out, because it cannot be audited.${why}`, cause);
    }
  }
}
