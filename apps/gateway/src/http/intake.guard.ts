import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { problemFor, type RouteSpec, specOf } from '#contracts';
import { limits, Outage } from '#domain';
import { Metrics } from '#runtime';
import type { Holding } from '#shares';
import { GatewayShares } from '../gateway-shares';
import { Services } from '../services';
import { hasBody, readBody } from './body-reader';
import { Exchange } from './exchange';
import { credentialsOf, wantsStream } from './http-call';

declare module 'fastify' {
  interface FastifyContextConfig {
    route?: RouteSpec | 'public';
  }
  interface FastifyRequest {
    exchange: Exchange;
    /** For a page: the room that it has in the gateway's buffers. */
    answerRoom: Holding | null;
  }
}

/** What comes before a route's handler: who is calling, whether their tenant has room, and only then the body. */
@Injectable()
export class IntakeGuard implements CanActivate {
  constructor(
    private readonly services: Services,
    private readonly shares: GatewayShares,
    private readonly metrics: Metrics,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const [request, reply] = context.getArgs<[FastifyRequest, FastifyReply]>();
    const { route } = request.routeOptions.config;
    if (route === 'public') return true;
    if (!route) throw new Error('The route declares no operation, and so no access.');
    try {
      const credentials = credentialsOf(route, request);
      request.exchange = new Exchange(await this.services.identify(credentials), credentials, reply.raw);
      await this.takeRoom(route, request);
      return true;
    } catch (error) {
      // No service gets to count it.
      const labels = { operation: route.operation, code: problemFor(error, false).code };
      this.metrics.requestSeconds.observe(labels, reply.elapsedTime / 1000);
      throw error;
    }
  }

  private async takeRoom({ operation, method, bytes }: RouteSpec, request: FastifyRequest): Promise<void> {
    const { exchange, raw } = request;
    const { shareKey } = exchange.caller;
    // Streams have limits of their own.
    if (operation === 'events.read' && wantsStream(request)) return;
    exchange.hold(this.shares.requests.takeNow(shareKey));

    if (method !== 'GET' && hasBody(raw) && !bytes) {
      const mostBytes = specOf(operation).rawPath ? limits.requestBytes : limits.fieldsBytes;
      const reserve = async (bytes: number) => exchange.hold(await this.shares.bodies.take(shareKey, bytes));
      request.body = await readBody(raw, mostBytes, reserve);
    }
    if (!specOf(operation).paged) return;
    request.answerRoom = exchange.hold(await this.shares.answers.take(shareKey, limits.pageBytes));
    if (specOf(operation).waits && 'wait_seconds' in (request.query as object)) {
      exchange.hold(this.shares.waits.takeNow(shareKey));
      request.answerRoom.resize(0);
    }
    if (exchange.closed) throw new Outage('The request was cut short.');
  }
}
