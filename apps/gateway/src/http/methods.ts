import { METHODS } from 'node:http';
import type { Duplex } from 'node:stream';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { problemOf } from '#contracts';
import type { Refusal } from '#domain';
import { noSuchRoute, sendProblem } from './problems';

const ROUTED = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;

const notAllowed: Refusal = { code: 'METHOD_NOT_ALLOWED', detail: 'This path does not take this method. See Allow.' };

/** Has every method that Node can parse reach the router, with its body unread. */
export function acceptEveryMethod(fastify: FastifyInstance): void {
  for (const method of METHODS) fastify.addHttpMethod(method, { hasBody: false, overrideExisting: true });
  fastify.server.on('connect', (_, socket: Duplex) => {
    const body = JSON.stringify(problemOf(notAllowed));
    const head = `Allow: \r\nContent-Type: application/problem+json\r\nContent-Length: ${body.length}\r\nConnection: close`;
    socket
      .on('error', () => undefined)
      .end(`HTTP/1.1 405 Method Not Allowed\r\n${head}\r\n\r\n${body}`, () => socket.destroy());
  });
}

/** Answers a request that no route takes, or an `OPTIONS`. */
export function answerWithoutRoute(request: FastifyRequest, reply: FastifyReply): void {
  const allowed = ROUTED.filter((method) => request.server.findRoute({ method, url: request.url }));
  if (allowed.length === 0) return sendProblem(reply, noSuchRoute());
  void reply.header('allow', [...allowed, 'OPTIONS'].join(', '));
  if (request.method === 'OPTIONS') void reply.code(204).send();
  else sendProblem(reply, problemOf(notAllowed));
}
