import { applyDecorators, Catch, type RpcExceptionFilter, SetMetadata } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { type Observable, throwError } from 'rxjs';
import { type OperationName, operationSubject } from '#contracts';

/** Metadata: the operation whose access rule a route or a handler is under. */
export const OPERATION = 'sessionlog:operation';

/** Marks the handler of an operation. Its `@Payload()` is a `Call`. */
export function Operation(name: OperationName): MethodDecorator {
  return applyDecorators(MessagePattern(operationSubject(name), { operation: name }), SetMetadata(OPERATION, name));
}

/** Marks a handler that only the gateway reaches. Its `@Payload()` is a `GatewayMessage`, which it admits itself. */
export function GatewayOperation(subject: string, name: OperationName): MethodDecorator {
  return applyDecorators(MessagePattern(subject, { operation: name, raw: true }), SetMetadata(OPERATION, name));
}

export interface GatewayMessage {
  readonly bytes: Buffer;
  /** Takes a `Verbatim` or a `Failure`, and may be called more than once. */
  readonly answer: (result: unknown, shareKey: string) => Promise<void>;
}

/** Hands what a handler throws to `Admission` as it is. NestJS would make "Internal server error" of it. */
@Catch()
export class RethrowingFilter implements RpcExceptionFilter {
  catch(error: unknown): Observable<never> {
    return throwError(() => error);
  }
}
