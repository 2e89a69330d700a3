import { type Caller, Grant, RateLimiter, type Target } from '#auth';
import {
  Failure,
  isRead,
  type OperationName,
  operations,
  type OperationSpec,
  problemFor,
  type RequestOf,
  validate,
  validateAppend,
} from '#contracts';
import { isName, orThrow, Outage, Refused } from '#domain';
import type { Holding } from '#shares';
import type { Platform } from '../platform';
import type { AuditRecord } from './audit-record';
import { type AuditedVisit, CallAudit } from './call-audit';

/** A request that has been authenticated, authorized and validated. Handlers see no other. */
export type Call<Name extends OperationName> = Admitted<RequestOf<Name>>;

interface Admitted<Request> {
  readonly grant: Grant;
  readonly request: Request;
}

/** For a handler that has something to say in the call's audit entry. */
export type AuditedCall<Name extends OperationName> = Call<Name> & { readonly audit: AuditRecord };

/** A request as it has arrived. */
export interface Arrival<Name extends OperationName = OperationName> {
  readonly operation: Name;
  readonly requestId: string | undefined;
  readonly token: unknown;
  readonly bytes: number;
  /** Why it cannot be read at all. */
  readonly refusal?: Refused;
  /** Costly to read, so it is called only for a caller who is known, and whose turn it is. */
  fields(): Record<string, unknown>;
  /** The gateway makes it to keep an open stream going, so it does not count against the caller's rate. */
  readonly uncharged?: true;
  /** Sends the handler's result, or a `Failure`. If that throws, it is called again with the `Failure` for it. */
  answer(result: unknown, shareKey: string): Promise<void> | void;
}

/** The share of all requests whose token has yet to be checked. */
const UNIDENTIFIED = '';
const OUTAGE_LINES_PER_SECOND = 10;

/** What one request has taken and begun so far. */
interface Visit {
  shareKey: string;
  readonly holdings: Holding[];
  turn?: Holding;
  audited?: AuditedVisit | null;
}

/** The way into every operation, and the way out. Each service runs it itself, and trusts no other to have done so. */
export class Admission {
  private readonly outageLines = new RateLimiter(OUTAGE_LINES_PER_SECOND);
  private readonly audit: CallAudit;

  constructor(private readonly platform: Platform) {
    this.audit = new CallAudit(platform.audit);
  }

  /** Admits a request, has `handle` carry it out, and answers it. Whatever goes wrong is answered too. */
  async serve<Name extends OperationName>(
    arrival: Arrival<Name>,
    handle: (call: Call<Name>) => unknown,
  ): Promise<void> {
    const startedAtMs = performance.now();
    const visit: Visit = { shareKey: UNIDENTIFIED, holdings: [] };
    let result: unknown;
    try {
      result = await handle(await this.admit(arrival, visit));
    } catch (error) {
      result = this.failure(arrival, error);
    }
    visit.turn?.release();

    try {
      if (visit.audited) await visit.audited.finish(problemIn(result));
      await arrival.answer(result, visit.shareKey);
    } catch (error) {
      // Such as an answer that is too large for a message. The caller would otherwise wait out its time limit.
      await arrival.answer((result = this.failure(arrival, error)), visit.shareKey);
    } finally {
      for (const holding of visit.holdings) holding.release();
      this.observe(arrival, problemIn(result)?.code ?? 'OK', performance.now() - startedAtMs);
    }
  }

  private async admit<Name extends OperationName>(arrival: Arrival<Name>, visit: Visit): Promise<Call<Name>> {
    const { authenticator, requestShares: shares } = this.platform;
    const { operation, token, bytes } = arrival;
    if (arrival.refusal) throw arrival.refusal;
    if (!authenticator.knows(token)) shares.place(UNIDENTIFIED, bytes, visit.holdings);
    const caller = await authenticator.identify(token);
    for (const holding of visit.holdings.splice(0)) holding.release();

    if (!arrival.uncharged) authenticator.charge(caller);
    const shareKey = (visit.shareKey = caller.shareKey);
    shares.place(shareKey, bytes, visit.holdings);
    const room = shares.roomForAnswer(shareKey, operation);
    if (room) visit.holdings.push(await room);
    visit.turn = await shares.turn(shareKey, bytes);
    return this.authorize(operation, caller, arrival.fields(), visit);
  }

  private async authorize<Name extends OperationName>(
    name: Name,
    caller: Caller,
    fields: Record<string, unknown>,
    visit: Visit,
  ): Promise<Call<Name> | AuditedCall<Name>> {
    const spec: OperationSpec = operations[name];
    // A malformed name counts as none here, and is refused by the validation that follows.
    const { principal, ref } = fields;
    const target: Target = { principal: isName(principal) ? principal : undefined, ref: isName(ref) ? ref : undefined };
    const checked = Grant.check(caller, spec.access, target);

    visit.audited = this.audit.open(name, caller, target, checked, fields);
    const grant = orThrow(checked);
    const request = (
      name === 'events.append' ? validateAppend(fields) : validate(spec.request, fields)
    ) as RequestOf<Name>;
    if (!visit.audited) return { grant, request };
    if (!spec.auditsItself) await visit.audited.record.begin();
    return { grant, request, audit: visit.audited.record };
  }

  private failure({ operation, requestId }: Arrival, error: unknown): Failure {
    if (!(error instanceof Refused) && this.outageLines.allows(operation, performance.now())) {
      const fields = { operation, request_id: requestId, err: error };
      this.platform.logger[error instanceof Outage ? 'warn' : 'error'](fields, 'A request failed');
    }
    return new Failure(problemFor(error, isRead(operation)));
  }

  private observe({ operation, requestId }: Arrival, code: string, ms: number): void {
    const { logger, metrics } = this.platform;
    metrics.requestSeconds.observe({ operation, code }, ms / 1000);
    logger.debug({ operation, request_id: requestId, code, ms }, 'Answered over NATS');
  }
}

const problemIn = (result: unknown) => (result instanceof Failure ? result.problem : null);

/** A caller's own id is kept if it is fit for a log line. */
export function requestIdOf(value: unknown): string | undefined {
  return typeof value === 'string' && /^[\w.:-]{1,128}$/.test(value) ? value : undefined;
}
