import type { LoggerService } from '@nestjs/common';
import pino from 'pino';
import type { Logger } from '#broker';
import { Outage } from '#domain';

export function createLogger(level: string): Logger {
  const options: pino.LoggerOptions = {
    level,
    base: { pid: process.pid },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
    serializers: { err: describe },
  };
  return pino(options, process.stderr);
}

/** Names its members one by one: a driver's error also carries the query's parameters, which may be a payload. */
function describe(error: unknown): unknown {
  if (!(error instanceof Error)) return typeof error === 'string' ? error : undefined;
  const { code } = error as { code?: unknown };
  const expected = error instanceof Outage || code !== undefined;
  return { message: error.message, code, stack: expected ? undefined : error.stack, cause: describe(error.cause) };
}

/** Nest's own messages, of which only warnings and errors matter to an operator. */
export function nestLogger(logger: Logger): LoggerService {
  return {
    log: () => undefined,
    warn: (message: unknown) => logger.warn({}, String(message)),
    error: (err: unknown) => logger.error({ err }, 'NestJS reported an error'),
  };
}
