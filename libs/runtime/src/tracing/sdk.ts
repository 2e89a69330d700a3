import { setTimeout as sleep } from 'node:timers/promises';
import { context, propagation, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { setGlobalErrorHandler, W3CTraceContextPropagator } from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import type { Logger } from '#broker';
import { RateLimiter } from '#shares';
import type { Protocol } from './protocol';

/** A collector that is down must not hold up the shutdown. */
const LAST_EXPORT_MS = 3000;
const WARNINGS_PER_SECOND = 1 / 60;

const exporters = {
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
  grpc: () => import('@opentelemetry/exporter-trace-otlp-grpc'),
} satisfies Record<Protocol, unknown>;

/** Each part reads its own `OTEL_*` variables. Returns the function that sends the last spans. */
export async function startSdk(serviceName: string, protocol: Protocol, logger: Logger): Promise<() => Promise<void>> {
  const { OTLPTraceExporter } = await exporters[protocol]();
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': serviceName }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  const warnings = new RateLimiter(WARNINGS_PER_SECOND, 1);
  const warn = (err: unknown) => void (warnings.allows('') && logger.warn({ err }, 'Traces cannot be sent'));
  setGlobalErrorHandler(warn);
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  // Without baggage, in which a caller may have put anything.
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  trace.setGlobalTracerProvider(provider);
  return () => Promise.race([provider.shutdown().catch(warn), sleep(LAST_EXPORT_MS, undefined, { ref: false })]);
}
