import { type ArgumentsHost, Catch, type RpcExceptionFilter } from '@nestjs/common';
import { from, type Observable } from 'rxjs';
import { Logger } from '#broker';
import { isRead, problemFor } from '#contracts';
import { Outage, Refused } from '#domain';
import { RateLimiter } from '#shares';
import { Failure } from '#wire';
import { requestIdOf, RpcExchange } from './exchange';

const OUTAGE_LINES_PER_SECOND = 10;

/** The one place where an error becomes an answer over NATS. */
@Catch()
export class FailureFilter implements RpcExceptionFilter {
  private readonly outageLines = new RateLimiter(OUTAGE_LINES_PER_SECOND);

  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): Observable<Failure> {
    const exchange = RpcExchange.of(host);
    const failure = this.failureOf(exchange, error);
    return from(exchange.recordOutcome(failure.problem).then(() => failure));
  }

  failureOf({ operation, arrival }: RpcExchange, err: unknown): Failure {
    if (!(err instanceof Refused) && this.outageLines.allows(operation)) {
      const fields = { operation, request_id: requestIdOf(arrival.requestId), err };
      this.logger[err instanceof Outage ? 'warn' : 'error'](fields, 'A request failed');
    }
    return new Failure(problemFor(err, isRead(operation)));
  }
}
