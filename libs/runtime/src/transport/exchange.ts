import type { ArgumentsHost } from '@nestjs/common';
import type { Caller, Grant } from '#auth';
import type { OperationName, Problem } from '#contracts';
import type { Holding } from '#shares';
import type { Arrival } from '#wire';
import type { AuditedCallEntry } from './call-audit';

/** The share of all requests whose token has yet to be checked. */
export const UNIDENTIFIED = '';

/** One request over NATS, with what the guards have found out and have taken for it. It is the handler's payload. */
export class RpcExchange {
  caller!: Caller;
  grant!: Grant;
  fields!: Record<string, unknown>;
  audited: AuditedCallEntry | null = null;
  shareKey = UNIDENTIFIED;
  turn?: Holding;
  /** For an operation that `waits`: gives up the room for its page until `wait` is over. */
  idle?: (wait: Promise<void>) => Promise<void>;
  readonly holdings: Holding[] = [];

  constructor(
    readonly operation: OperationName,
    readonly arrival: Arrival,
  ) {}

  static of(host: ArgumentsHost): RpcExchange {
    return host.getArgByIndex(0);
  }

  /** Its work is done, so the tenant's next request need not wait for its audit entry. */
  async recordOutcome(problem: Problem | null): Promise<void> {
    this.turn?.release();
    await this.audited?.finish(problem);
  }

  release(): void {
    for (const holding of this.holdings.splice(0)) holding.release();
  }
}

/** A caller's own id is kept if it is fit for a log line. */
export function requestIdOf(value: unknown): string | undefined {
  return typeof value === 'string' && /^[\w.:-]{1,128}$/.test(value) ? value : undefined;
}
