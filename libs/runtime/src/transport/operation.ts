import {
  applyDecorators,
  type ArgumentsHost,
  Catch,
  type PipeTransform,
  type RpcExceptionFilter,
  SetMetadata,
} from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { type Observable, of } from 'rxjs';
import { Failure, type OperationName, operationSubject } from '#contracts';
import { type Admission, requestIdOf, type Trace } from './admission';
import type { Envelope } from './envelope';

/** Metadata: the operation whose access rule a route or a handler is under. */
export const OPERATION = 'sessionlog:operation';

/** Marks the handler of an operation. Its `@Payload()` is a `Call`. */
export function Operation(name: OperationName): MethodDecorator {
  return applyDecorators(MessagePattern(operationSubject(name), { operation: name }), SetMetadata(OPERATION, name));
}

/** Marks a handler that only the gateway reaches. Its `@Payload()` is bytes, and it admits what they hold itself. */
export function GatewayOperation(subject: string, name: OperationName): MethodDecorator {
  return applyDecorators(MessagePattern(subject, { operation: name, raw: true }), SetMetadata(OPERATION, name));
}

/** A request on its way to a handler. */
export class Incoming implements Trace {
  readonly startedAtMs = performance.now();
  readonly requestId: string | undefined;

  constructor(
    readonly operation: OperationName,
    readonly content: Envelope | Buffer,
  ) {
    this.requestId = Buffer.isBuffer(content) ? undefined : requestIdOf(content.requestId);
  }
}

export class AdmissionPipe implements PipeTransform<Incoming> {
  constructor(private readonly admission: Admission) {}

  transform({ operation, content }: Incoming) {
    if (Buffer.isBuffer(content)) return content;
    const { token, request_id, ...fields } = content.payload();
    return this.admission.admit(operation, token, fields);
  }
}

/** Turns whatever is thrown into `{ ok: false, error }`. */
@Catch()
export class ProblemFilter implements RpcExceptionFilter {
  constructor(private readonly admission: Admission) {}

  catch(error: unknown, host: ArgumentsHost): Observable<Failure> {
    return of(new Failure(this.admission.failed(host.switchToRpc().getData<Incoming>(), error)));
  }
}
