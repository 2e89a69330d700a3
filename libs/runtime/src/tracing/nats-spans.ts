import type { Span } from '@opentelemetry/api';
import { headers } from 'nats';
import type { BusRequest, Message } from '#broker';
import { type Problem, specOf } from '#contracts';
import { inSpan } from '#shares';
import { requestIdOf, type RpcExchange } from '../transport/exchange';
import { carrierOf, endSpan, startClientSpan, startServerSpan } from './spans';

const OF_A_SERVICE = /^sessionlog\.(v1|internal)\./;
/** A subject up to where the hashes of a tenant, a principal or a session would begin. */
const OF_JETSTREAM = /^(\$JS\.API(\.[A-Z]+(?=\.|$))+(\.\w+)?|\$(KV|O)\.\w+|sessionlog\.[a-z-]+)/;

/** For a request to a service, or to JetStream. */
export function startNatsSpan(subject: string): Span | undefined {
  return startClientSpan(() => {
    const template = OF_A_SERVICE.test(subject) ? subject : (OF_JETSTREAM.exec(subject)?.[0] ?? 'reply');
    const attributes = { 'messaging.system': 'nats', 'messaging.destination.template': template };
    return { name: `send ${template}`, attributes };
  });
}

/** The bus's `trace`. */
export function traceRequest(subject: string, request: BusRequest): BusRequest {
  const span = startNatsSpan(subject);
  if (!span) return request;
  return {
    ...request,
    // JetStream would store a header with the message.
    headers: OF_A_SERVICE.test(subject) ? headersOf(span) : request.headers,
    onReply(reply) {
      const isLast = request.onReply(reply);
      if (isLast) endSpan(span);
      return isLast;
    },
    onFailure(outage) {
      endSpan(span, 'UNAVAILABLE');
      request.onFailure(outage);
    },
  };
}

function headersOf(span: Span) {
  const sent = headers();
  for (const [name, value] of Object.entries(carrierOf(span))) sent.set(name, value as string);
  return sent;
}

/** Runs `serve` in a span of the service. */
export async function traceServing(
  message: Message,
  exchange: RpcExchange,
  serve: () => Promise<Problem | null>,
): Promise<Problem | null> {
  const { operation, arrival } = exchange;
  // Unlike HTTP's, these names keep the case in which their sender wrote them.
  const sent = [...(message.headers ?? [])].map(([name, values]) => [name.toLowerCase(), values.join()] as const);
  const span = startServerSpan(operation, arrival.trace ?? Object.fromEntries(sent), {
    'messaging.system': 'nats',
    'sessionlog.service': specOf(operation).service,
    'sessionlog.request_id': requestIdOf(arrival.requestId),
  });
  let problem: Pick<Problem, 'code' | 'status'> | null = { code: 'INTERNAL', status: 500 };
  try {
    return (problem = await inSpan(span, serve));
  } finally {
    span.setAttribute('sessionlog.code', problem?.code ?? 'OK');
    endSpan(span, problem && problem.status >= 500 ? problem.code : undefined);
  }
}
