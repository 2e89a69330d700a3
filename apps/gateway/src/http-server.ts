import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { INestApplication } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { Logger } from '#broker';
import { problemOf } from '#contracts';
import { HOUR_MS, invalid } from '#domain';
import { LiveStreams } from '#live';
import { type HttpServer, requestIdOf, ServiceSettings, Tracing } from '#runtime';
import { addHooks, logAnswers } from './http/hooks';
import { IntakeGuard } from './http/intake.guard';
import { acceptEveryMethod } from './http/methods';
import { ProblemFilter, sendProblem } from './http/problems';
import { traceRequests } from './http/request-spans';
import { serveOpenApi } from './openapi/serve-openapi';
import { DASHBOARD_ROOT } from './routes/dashboard.controller';

/** Room for a long token, and for filters of 255 emoji each. */
const MOST_HEADER_BYTES = 64 * 1024;
const HEADERS_TIMEOUT_MS = 20_000;
/** For the largest upload on a slow link. Any other body has far less time: see `readBody`. */
const REQUEST_TIMEOUT_MS = HOUR_MS;
const DRAIN_MS = 10_000;

const fastifyOf = (app: INestApplication) => app.getHttpAdapter().getInstance() as FastifyInstance;

export const httpServer: HttpServer = {
  async create(root, options) {
    const app = await NestFactory.create<NestFastifyApplication>(root, createAdapter(), {
      ...options,
      bodyParser: false,
    });
    const { corsOrigins, logLevel } = app.get(ServiceSettings);
    acceptEveryMethod(fastifyOf(app));
    if (app.get(Tracing).on) traceRequests(fastifyOf(app));
    addHooks(fastifyOf(app), { cors: corsOrigins.length > 0 });
    if (logLevel === 'debug') logAnswers(fastifyOf(app), app.get(Logger));

    if (corsOrigins.length > 0) {
      app.enableCors({
        origin: corsOrigins.includes('*') ? '*' : [...corsOrigins],
        methods: ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'],
        exposedHeaders: ['Retry-After', 'X-Request-Id', 'Accept-Ranges', 'Content-Range', 'ETag', 'X-Blob-Bytes'],
        maxAge: 600,
      });
    }
    app.useGlobalGuards(app.get(IntakeGuard)).useGlobalFilters(app.get(ProblemFilter));
    app.useStaticAssets({ root: DASHBOARD_ROOT, serve: false, cacheControl: false });
    serveOpenApi(app);
    return app;
  },

  async listen(app) {
    const settings = app.get(ServiceSettings);
    await app.listen(settings.port, settings.host);
    const { address, family, port } = fastifyOf(app).server.address() as AddressInfo;
    return `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
  },

  async drain(app) {
    const fastify = fastifyOf(app);
    app.get(LiveStreams).closeAll();
    // A connection that is busy now is idle later, and would keep the server open until its client left.
    const closeIdle = setInterval(() => fastify.server.closeIdleConnections(), 50);
    const giveUp = setTimeout(() => fastify.server.closeAllConnections(), DRAIN_MS);
    await fastify.close();
    clearInterval(closeIdle);
    clearTimeout(giveUp);
  },
};

function createAdapter(): FastifyAdapter {
  const prefix = randomBytes(6).toString('hex');
  let requests = 0;
  return new FastifyAdapter({
    skipMiddie: true,
    exposeHeadRoutes: true,
    return503OnClosing: false,
    forceCloseConnections: 'idle',
    requestTimeout: REQUEST_TIMEOUT_MS,
    http: { maxHeaderSize: MOST_HEADER_BYTES, headersTimeout: HEADERS_TIMEOUT_MS, connectionsCheckingInterval: 1000 },
    // A name that is too long must reach the validator, which says so. The router would only fail to find a route.
    routerOptions: { maxParamLength: MOST_HEADER_BYTES },
    genReqId: ({ headers }: IncomingMessage) => requestIdOf(headers['x-request-id']) ?? `${prefix}-${++requests}`,
    frameworkErrors: (_error: unknown, _request: unknown, reply: FastifyReply) =>
      sendProblem(reply, problemOf(invalid('The path is not valid percent-encoded UTF-8.'))),
  });
}
