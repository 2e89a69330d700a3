import type { FastifyInstance } from 'fastify';
import type { Platform } from '#runtime';
import { hasBody } from './body-reader';
import { discardRest, watchReader } from './deadlines';
import type { Intake } from './intake';
import { answerWithoutRoute } from './methods';
import type { ProblemFilter } from './problems';

/** The system's own buffer takes an answer of this size at once. */
const WATCHED_FROM_BYTES = 16 * 1024;

export function addHooks(
  fastify: FastifyInstance,
  intake: Intake,
  problems: ProblemFilter,
  { logger, settings }: Platform,
): void {
  fastify.decorateRequest('exchange').decorateRequest('answerRoom', null);

  fastify.addHook('onRequest', (request, reply, next) => {
    void reply.header('x-request-id', request.id).header('cache-control', 'no-store');
    const { origin, 'access-control-request-method': preflightOf } = request.headers;
    const isPreflight = settings.corsOrigins.length > 0 && origin && preflightOf;
    if (request.method === 'OPTIONS' && !isPreflight) answerWithoutRoute(request, reply);
    else next();
  });

  // After every `onRequest`, so that a refusal has the CORS headers too.
  fastify.addHook('preParsing', (request, reply, _, next) => {
    const { route } = request.routeOptions.config;
    if (request.is404) return answerWithoutRoute(request, reply);
    if (!route) return next();
    intake.admit(route, request, reply).then(
      () => next(),
      (error: unknown) => problems.answer(error, reply),
    );
  });

  fastify.addHook('onSend', ({ raw, answerRoom, exchange }, reply, payload, next) => {
    if (!raw.readableEnded && hasBody(raw)) discardRest(raw);
    if (answerRoom && Buffer.isBuffer(payload)) {
      answerRoom.resize(payload.length);
      if (payload.length >= WATCHED_FROM_BYTES) watchReader(reply.raw, exchange);
    }
    next();
  });

  if (!logger.isLevelEnabled('debug')) return;
  fastify.addHook('onResponse', ({ id, method, routeOptions }, { statusCode, elapsedTime }, next) => {
    // The route's pattern, never the URL: that holds names, and may hold a token.
    logger.debug(
      { request_id: id, method, route: routeOptions.url, status: statusCode, ms: elapsedTime },
      'Answered over HTTP',
    );
    next();
  });
}
