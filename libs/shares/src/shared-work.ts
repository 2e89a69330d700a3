import { context, type Span, trace } from '@opentelemetry/api';

// Work that serves several callers at once must not show in the trace of whichever of them has set it off.

/** The span of the request that is being served, if traces are on. */
export const currentSpan = (): Span | undefined => trace.getActiveSpan();

export function inSpan<T>(span: Span | undefined, work: () => T): T {
  if (span === currentSpan()) return work();
  return context.with(span ? trace.setSpan(context.active(), span) : trace.deleteSpan(context.active()), work);
}

export const untraced = <T>(work: () => T): T => inSpan(undefined, work);

/** Work for one caller is part of that caller's trace. Work for several is a trace of its own, with a link to each. */
export function onBehalfOf<T>(
  callers: readonly { readonly span: Span | undefined }[],
  name: string,
  work: () => Promise<T>,
): Promise<T> {
  if (callers.length === 1) return inSpan(callers[0]?.span, work);
  const links = callers.flatMap(({ span }) => (span?.isRecording() ? { context: span.spanContext() } : []));
  if (links.length === 0) return untraced(work);
  const own = trace.getTracer('sessionlog').startSpan(name, { root: true, links });
  return inSpan(own, work).finally(() => own.end());
}
