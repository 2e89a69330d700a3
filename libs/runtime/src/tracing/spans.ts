import {
  type Attributes,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
  TraceFlags,
} from '@opentelemetry/api';
import { currentSpan } from '#shares';
import type { TraceCarrier } from '#wire';

// A span has only what the code itself names: an operation, a route's pattern, a table, a code. Nothing that a caller has
// sent goes into one but its request id, and no error's message either, which may quote anything.

const tracer = trace.getTracer('sessionlog');

/** A request that has arrived. It continues the sender's trace, or begins one. */
export function startServerSpan(name: string, from: TraceCarrier, attributes: Attributes): Span {
  return tracer.startSpan(name, { kind: SpanKind.SERVER, attributes }, propagation.extract(ROOT_CONTEXT, from));
}

/**
 * A call that is made for the request in hand, if there is one. A timer or a subscription keeps the context of the
 * request that has started it, so one that has been answered counts as none.
 */
export function startClientSpan(describe: () => { name: string; attributes: Attributes }): Span | undefined {
  const parent = currentSpan();
  if (!parent || (parent.spanContext().traceFlags & TraceFlags.SAMPLED && !parent.isRecording())) return undefined;
  const { name, attributes } = describe();
  return tracer.startSpan(name, { kind: SpanKind.CLIENT, attributes });
}

export function carrierOf(span: Span): TraceCarrier {
  const carrier = {};
  propagation.inject(trace.setSpan(ROOT_CONTEXT, span), carrier);
  return carrier;
}

export function endSpan(span: Span, errorType?: string): void {
  if (errorType) span.setAttribute('error.type', errorType).setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}
