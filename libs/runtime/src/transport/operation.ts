import { applyDecorators, SetMetadata, UseInterceptors } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { type AnswerOf, type OperationName, operationSubject, specOf } from '#contracts';
import type { Framing, RawJson, RecordPage, Verbatim } from '#wire';
import { AuditInterceptor } from './audit.interceptor';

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

/** An interceptor adds a tenth to the CPU of a page, even if it does nothing. So `Pages` completes their audit entries. */
const PAGE_READS = ['events.read', 'messages.read'] as const;

/** An answer that holds events or chunks is put together from their stored bytes. */
type AsBytes<Name> = Name extends (typeof PAGE_READS)[number] | 'draft.read' | 'feed.read'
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
  const { access, auditsItself } = specOf(extras.operation);
  const mayBeAudited = access.scope === 'admin' || access.orAdmin || auditsItself;
  const isPageRead = PAGE_READS.some((name) => name === extras.operation);
  return applyDecorators(
    MessagePattern(subject, extras),
    SetMetadata(OPERATION, extras.operation),
    ...(mayBeAudited && !isPageRead ? [UseInterceptors(new AuditInterceptor())] : []),
  );
}
