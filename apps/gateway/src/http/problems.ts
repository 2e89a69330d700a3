import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Logger } from '#broker';
import { type Problem, ProblemAnswer, problemFor, problemOf } from '#contracts';
import { invalid, Outage, Refused } from '#domain';
import { namedFrame } from '#live';
import { wantsStream } from './http-call';
import { sseFrames } from './sse-frames';

export const JSON_TYPE = 'application/json; charset=utf-8';
const RECONNECT_MS = 1000;

/** `text` is the problem as JSON, if that is at hand. */
export function sendProblem(reply: FastifyReply, problem: Problem, text = JSON.stringify(problem)): void {
  if (problem.retryable && isEventSource(reply.request)) return askToReconnect(reply, problem);
  if (problem.status === 415) void reply.header('accept-encoding', 'gzip');
  if (problem.code === 'RANGE_NOT_SATISFIABLE') void reply.header('content-range', `bytes */${problem.limit}`);
  if (problem.retryable) void reply.header('retry-after', '1');
  if (problem.status === 401) void reply.header('www-authenticate', 'Bearer');
  // As bytes, or Fastify would add a charset to a type that has none.
  void reply.code(problem.status).header('content-type', 'application/problem+json').send(Buffer.from(text));
}

/** A browser's `EventSource` cannot set a header, so its token is in the URL. */
function isEventSource(request: FastifyRequest): boolean {
  const { access_token } = (request.query ?? {}) as { access_token?: unknown };
  return wantsStream(request) && access_token !== undefined && request.headers.authorization === undefined;
}

/** It gives up for good on any status but 200, and comes back by itself when a stream ends. */
function askToReconnect(reply: FastifyReply, problem: Problem): void {
  const retry = `retry: ${Math.round(RECONNECT_MS * (1 + Math.random()))}\n\n`;
  const frames = Buffer.concat([Buffer.from(retry), namedFrame(sseFrames, 'problem', problem)]);
  void reply.code(200).header('content-type', 'text/event-stream; charset=utf-8').send(frames);
}

export const noSuchRoute = () =>
  problemOf({ code: 'NOT_FOUND', detail: 'There is no such route. See /docs.', reason: 'no_such_route' });

/** The one place where an error becomes a response. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    sendProblem(reply, this.problemOf(error, reply.request));
  }

  private problemOf(error: unknown, request: FastifyRequest): Problem {
    if (!(error instanceof ProblemAnswer || error instanceof Refused || error instanceof Outage)) {
      // The frameworks' own messages quote the URL, which may hold a token.
      const status = error instanceof HttpException ? error.getStatus() : (error as { statusCode?: number }).statusCode;
      if (status === 404) return noSuchRoute();
      if (status !== undefined && status < 500) return problemOf(invalid('The request is malformed.'));
      this.logger.error({ request_id: request.id, err: error }, 'A request failed');
    }
    return problemFor(error, request.method === 'GET');
  }
}
