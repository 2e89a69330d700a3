import type { Span } from '@opentelemetry/api';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { endSpan, startServerSpan } from '#runtime';
import { inSpan } from '#shares';

const open = new WeakMap<FastifyReply, Span>();

/** A span for each request to the API. It has the route's pattern, never the URL: that holds names, and may hold a token. */
export function traceRequests(fastify: FastifyInstance): void {
  fastify.addHook('onRequest', ({ id, method, headers, routeOptions: { url, config } }, reply, next) => {
    if (!config.route || config.route === 'public') return next();
    const span = startServerSpan(`${method} ${url}`, headers, {
      'http.request.method': method,
      'http.route': url,
      'sessionlog.service': 'gateway',
      'sessionlog.request_id': id,
    });
    open.set(reply, span);
    reply.raw.once('close', () => endRequestSpan(reply));
    inSpan(span, next);
  });
}

/** A live stream calls this once it is open. Its trace would otherwise last for hours, and grow all the while. */
export function endRequestSpan(reply: FastifyReply): void {
  const span = open.get(reply);
  if (!span) return;
  open.delete(reply);
  const { headersSent, statusCode } = reply.raw;
  if (headersSent) span.setAttribute('http.response.status_code', statusCode);
  endSpan(span, statusCode >= 500 ? String(statusCode) : undefined);
}
