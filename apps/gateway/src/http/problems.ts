import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { type Problem, problemFor, problemOf } from '#contracts';
import { invalid, Outage, Refused } from '#domain';
import type { Logger } from '#runtime';

export const JSON_TYPE = 'application/json; charset=utf-8';

/** A service's answer, on its way to the caller. */
export class ProblemAnswer extends Error {
  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}

/** `text` is the problem as JSON, if that is at hand. */
export function sendProblem(reply: FastifyReply, problem: Problem, text = JSON.stringify(problem)): void {
  if (problem.retryable) void reply.header('retry-after', '1');
  if (problem.status === 401) void reply.header('www-authenticate', 'Bearer');
  // As bytes, or Fastify would add a charset to a type that has none.
  void reply.code(problem.status).header('content-type', 'application/problem+json').send(Buffer.from(text));
}

export function asProblem(error: unknown, reading: boolean): Problem {
  return error instanceof ProblemAnswer ? error.problem : problemFor(error, reading);
}

/** The one place where an error becomes a response. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const request = host.switchToHttp().getRequest<FastifyRequest>();
    sendProblem(host.switchToHttp().getResponse<FastifyReply>(), this.problemOf(error, request));
  }

  private problemOf(error: unknown, request: FastifyRequest): Problem {
    if (!(error instanceof ProblemAnswer || error instanceof Refused || error instanceof Outage)) {
      // The frameworks' own messages quote the URL, which may hold a token.
      const status = error instanceof HttpException ? error.getStatus() : (error as { statusCode?: number }).statusCode;
      if (status === 404) return problemOf({ code: 'NOT_FOUND', detail: 'There is no such route. See /docs.' });
      if (status !== undefined && status < 500) return problemOf(invalid('The request is malformed.'));
      this.logger.error({ request_id: request.id, err: error }, 'A request failed');
    }
    return asProblem(error, request.method === 'GET');
  }
}
