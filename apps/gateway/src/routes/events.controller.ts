import { Controller, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Problem } from '#contracts';
import { AppendBatcher } from '../append-batcher';
import { type HttpCall, wantsStream } from '../http/http-call';
import { sendProblem } from '../http/problems';
import { CallOf, Route } from '../http/route';
import { LiveStreams } from '../live/live-streams';
import { Services } from '../services';

const NO_BODY = Buffer.alloc(0);

@Controller()
export class EventsController {
  constructor(
    private readonly services: Services,
    private readonly batcher: AppendBatcher,
    private readonly streams: LiveStreams,
  ) {}

  @Route('events.append')
  async append(@CallOf() { token, requestId, fields, shareKey }: HttpCall, @Res() reply: FastifyReply): Promise<void> {
    const { headers, body: given, exchange } = reply.request;
    const body = Buffer.isBuffer(given) ? given : NO_BODY;
    const [ref, key] = [fields.ref as string, headers['idempotency-key']];
    const append = { token, requestId, ref, principal: fields.principal, key, bodyBytes: body.length };
    const answer = await this.batcher.send(shareKey, append, body).finally(exchange.prolong());
    if (answer.status === 200) void reply.send(answer.body);
    else sendProblem(reply, JSON.parse(answer.body) as Problem, answer.body);
  }

  @Route('events.read')
  events(@CallOf() call: HttpCall, @Res() reply: FastifyReply): Promise<void> | void {
    return wantsStream(reply.request) ? this.streams.open(call, reply) : this.services.relay(call, reply);
  }

  @Route('messages.read')
  messages(@CallOf() call: HttpCall, @Res() reply: FastifyReply): void {
    this.services.relay(call, reply);
  }
}
