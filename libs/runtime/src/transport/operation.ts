import { applyDecorators, SetMetadata } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { type AnswerOf, type OperationName, operationSubject } from '#contracts';
import type { Framing, RawJson, RecordPage, Verbatim } from '#wire';

/** Metadata: the operation whose access rule a route or a handler is under. */
export const OPERATION = 'sessionlog:operation';

export interface HandlerExtras {
  readonly operation: OperationName;
  /** For a subject that only the gateway reaches. */
  readonly framing?: Framing;
}

/** It decorates only a method that gives `Answer`. */
type HandlerDecorator<Answer> = <Handler extends (call: never) => Answer | Promise<Answer>>(
  controller: object,
  name: string,
  method: TypedPropertyDescriptor<Handler>,
) => void;

/** An answer that holds events or chunks is put together from their stored bytes, and a list from the texts that it has measured. */
type AsBytes<Name> = Name extends
  'events.read' | 'messages.read' | 'draft.read' | 'feed.read' | 'sessions.list' | 'admin.sessions.list'
  ? RawJson
  : Name extends 'admin.principal.export'
    ? RecordPage
    : never;

/** Marks the handler of an operation. Its `@Payload()` is a `Call`, and it returns the answer that the table declares. */
export function Operation<Name extends OperationName>(name: Name): HandlerDecorator<AnswerOf<Name> | AsBytes<Name>> {
  return handler(operationSubject(name), { operation: name });
}

/** The same on a subject that only the gateway reaches, and whose messages `framing` takes apart. */
export function GatewayOperation<Name extends OperationName>(
  subject: string,
  name: Name,
  framing: Framing,
): HandlerDecorator<AnswerOf<Name> | Verbatim> {
  return handler(subject, { operation: name, framing });
}

function handler(subject: string, extras: HandlerExtras): MethodDecorator {
  return applyDecorators(MessagePattern(subject, extras), SetMetadata(OPERATION, extras.operation));
}
