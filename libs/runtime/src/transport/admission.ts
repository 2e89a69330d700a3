import { Grant, RateLimiter, type Target } from '#auth';
import {
  isRead,
  type OperationName,
  operations,
  type OperationSpec,
  type Problem,
  problemFor,
  type RequestOf,
  validate,
  validateAppend,
} from '#contracts';
import { isName, orThrow, Outage, Refused } from '#domain';
import type { Platform } from '../platform';

/** A request that has been authenticated, authorized and validated. Handlers see no other. */
export type Call<Name extends OperationName> = Admitted<RequestOf<Name>>;

interface Admitted<Request> {
  readonly grant: Grant;
  readonly request: Request;
}

/** What a request is known by in logs and metrics. */
export interface Trace {
  readonly operation: OperationName;
  readonly requestId: string | undefined;
  readonly startedAtMs: number;
}

const OUTAGE_LINES_PER_SECOND = 10;

/** The way into every operation, and the way out. Each service runs it itself, and trusts no other to have done so. */
export class Admission {
  private readonly outageLines = new RateLimiter(OUTAGE_LINES_PER_SECOND);

  constructor(private readonly platform: Platform) {}

  /**
   * Fields that are costly to read come as a function, which is called only for a caller who is known and within its
   * rate. `charged` is false for requests that the gateway makes to keep an open stream going.
   */
  async admit<Name extends OperationName>(
    name: Name,
    token: unknown,
    given: Record<string, unknown> | (() => Record<string, unknown>),
    charged = true,
  ): Promise<Call<Name>> {
    const { authenticator, audit } = this.platform;
    const spec: OperationSpec = operations[name];
    const caller = await authenticator.identify(token);
    if (charged) authenticator.charge(caller);
    const fields = typeof given === 'function' ? given() : given;

    // A malformed name counts as none here, and is refused by the validation that follows.
    const { principal, ref } = fields;
    const target: Target = { principal: isName(principal) ? principal : undefined, ref: isName(ref) ? ref : undefined };
    const grant = orThrow(Grant.check(caller, spec.access, target));
    const request = name === 'events.append' ? validateAppend(fields) : validate(spec.request, fields);

    // In a search of the trail, the names are a filter and not a target.
    if (grant.asAdmin && !spec.auditsItself) {
      await audit.record(caller, name, name === 'admin.audit' ? {} : target, spec.usesReserve ? 'reserve' : 'audit');
    }
    return { grant, request: request as RequestOf<Name> };
  }

  succeeded(trace: Trace): void {
    this.record(trace, 'OK');
  }

  failed(trace: Trace, error: unknown): Problem {
    const problem = problemFor(error, isRead(trace.operation));
    this.record(trace, problem.code);
    if (!(error instanceof Refused) && this.outageLines.allows(trace.operation, performance.now())) {
      const fields = { operation: trace.operation, request_id: trace.requestId, err: error };
      this.platform.logger[error instanceof Outage ? 'warn' : 'error'](fields, 'A request failed');
    }
    return problem;
  }

  private record({ operation, requestId, startedAtMs }: Trace, code: string): void {
    const { logger, metrics } = this.platform;
    const ms = performance.now() - startedAtMs;
    metrics.requestSeconds.observe({ operation, code }, ms / 1000);
    logger.debug({ operation, request_id: requestId, code, ms }, 'Answered over NATS');
  }
}

/** A caller's own id is kept if it is fit for a log line. */
export function requestIdOf(value: unknown): string | undefined {
  return typeof value === 'string' && /^[\w.:-]{1,128}$/.test(value) ? value : undefined;
}
