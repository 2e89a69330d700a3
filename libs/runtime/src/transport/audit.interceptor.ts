import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import { concatMap, type Observable } from 'rxjs';
import { RpcExchange } from './exchange';

/** Records that an audited call has succeeded, before it is answered. The filter records one that has not. */
export class AuditInterceptor implements NestInterceptor {
  intercept(context: ExecutionContext, next: CallHandler<unknown>): Observable<unknown> {
    const exchange = RpcExchange.of(context);
    return exchange.audited
      ? next.handle().pipe(concatMap((result) => exchange.recordOutcome(null).then(() => result)))
      : next.handle();
  }
}
