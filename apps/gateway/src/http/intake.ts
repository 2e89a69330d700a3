import { Injectable } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { operations, type OperationSpec } from '#contracts';
import { limits, Outage, Refused } from '#domain';
import { Platform } from '#runtime';
import type { Holding } from '#shares';
import { GatewayShares } from '../gateway-shares';
import { Services } from '../services';
import { hasBody, readBody } from './body-reader';
import { Exchange } from './exchange';
import { credentialsOf, type RouteSpec, wantsStream } from './http-call';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Absent for a public route. */
    route?: RouteSpec;
  }
  interface FastifyRequest {
    exchange: Exchange;
    /** For a page: the room that it has in the gateway's buffers. */
    answerRoom: Holding | null;
  }
}

/** What comes before a route's handler: who is calling, whether their tenant has room, and only then the body. */
@Injectable()
export class Intake {
  constructor(
    private readonly platform: Platform,
    private readonly services: Services,
    private readonly shares: GatewayShares,
  ) {}

  async admit(route: RouteSpec, request: FastifyRequest, reply: FastifyReply): Promise<void> {
    try {
      const caller = await this.services.identify(credentialsOf(route, request));
      request.exchange = new Exchange(caller, reply.raw);
      await this.takeRoom(route, request);
    } catch (error) {
      // No service gets to count it.
      const labels = {
        operation: route.operation,
        code: error instanceof Refused ? error.refusal.code : 'UNAVAILABLE',
      };
      this.platform.metrics.requestSeconds.observe(labels, reply.elapsedTime / 1000);
      throw error;
    }
  }

  private async takeRoom({ operation, method }: RouteSpec, request: FastifyRequest): Promise<void> {
    const { exchange, raw } = request;
    const { shareKey } = exchange.caller;
    // Streams have limits of their own.
    if (operation === 'events.read' && wantsStream(request)) return;
    exchange.hold(this.shares.requests.takeNow(shareKey));

    if (method !== 'GET' && hasBody(raw)) {
      const mostBytes = operation === 'events.append' ? limits.requestBytes : limits.fieldsBytes;
      const reserve = async (bytes: number) => exchange.hold(await this.shares.bodies.take(shareKey, bytes));
      request.body = await readBody(raw, mostBytes, reserve);
    }
    const { paged }: OperationSpec = operations[operation];
    if (!paged) return;
    request.answerRoom = exchange.hold(await this.shares.answers.take(shareKey, limits.pageBytes));
    if (exchange.closed) throw new Outage('The request was cut short.');
  }
}
