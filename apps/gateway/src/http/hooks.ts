import type { FastifyInstance } from 'fastify';
import type { Logger } from '#broker';
import { hasBody } from './body-reader';
import { discardRest, watchReader } from './deadlines';
import { answerWithoutRoute } from './methods';

/** The system's own buffer takes an answer of this size at once. */
const WATCHED_FROM_BYTES = 16 * 1024;

export function addHooks(fastify: FastifyInstance, { cors }: { cors: boolean }): void {
  fastify.decorateRequest('exchange').decorateRequest('answerRoom', null);

  fastify.addHook('onRequest', (request, reply, next) => {
    void reply.header('x-request-id', request.id).header('cache-control', 'no-store');
    const { origin, 'access-control-request-method': preflightOf } = request.headers;
    const isPreflight = cors && origin && preflightOf;
    if (request.method === 'OPTIONS' && !isPreflight) answerWithoutRoute(request, reply);
    else next();
  });

  // After every `onRequest`, so that a refusal has the CORS headers too.
  fastify.addHook('preParsing', (request, reply, _, next) =>
    request.is404 ? answerWithoutRoute(request, reply) : next(),
  );

  fastify.addHook('onSend', ({ raw, answerRoom, exchange }, reply, payload, next) => {
    if (!raw.readableEnded && hasBody(raw)) discardRest(raw);
    if (answerRoom && Buffer.isBuffer(payload)) {
      answerRoom.resize(payload.length);
      if (payload.length >= WATCHED_FROM_BYTES) watchReader(reply.raw, exchange);
    }
    next();
  });
}

export function logAnswers(fastify: FastifyInstance, logger: Logger): void {
  fastify.addHook('onResponse', ({ id, method, routeOptions }, { statusCode, elapsedTime }, next) => {
    // The route's pattern, never the URL: that holds names, and may hold a token.
    logger.debug(
      { request_id: id, method, route: routeOptions.url, status: statusCode, ms: elapsedTime },
      'Answered over HTTP',
    );
    next();
  });
}
