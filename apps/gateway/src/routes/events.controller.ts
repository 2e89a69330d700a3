import { Controller, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Problem } from '#contracts';
import { LiveStreams, StreamBuffers } from '#live';
import { internal } from '#wire';
import { type HttpCall, wantsStream } from '../http/http-call';
import { sendProblem } from '../http/problems';
import { endRequestSpan } from '../http/request-spans';
import { CallOf, Route } from '../http/route';
import { SseResponse } from '../http/sse-response';
import { Services } from '../services';
import { WriteBatcher } from '../write-batcher';

const NO_BODY = Buffer.alloc(0);

/** The routes whose bodies hold events or chunks, which the gateway passes on as bytes. */
@Controller()
export class EventsController {
  constructor(
    private readonly services: Services,
    private readonly batcher: WriteBatcher,
    private readonly streams: LiveStreams,
    private readonly buffers: StreamBuffers,
  ) {}

  @Route('events.append')
  append(@CallOf() call: HttpCall, @Res() reply: FastifyReply): Promise<void> {
    return this.write(internal.writeBatch['events.append'], call, reply, reply.request.headers['idempotency-key']);
  }

  @Route('events.read')
  events(@CallOf() call: HttpCall, @Res() reply: FastifyReply): Promise<void> | void {
    return wantsStream(reply.request) ? this.stream(call, reply) : this.services.relay(call, reply);
  }

  @Route('messages.read')
  messages(@CallOf() call: HttpCall, @Res() reply: FastifyReply): void {
    this.services.relay(call, reply);
  }

  @Route('draft.write')
  writeDraft(@CallOf() call: HttpCall, @Res() reply: FastifyReply): Promise<void> {
    return this.write(internal.writeBatch['draft.write'], call, reply);
  }

  @Route('draft.read')
  draft(@CallOf() call: HttpCall, @Res() reply: FastifyReply): void {
    this.services.relay(call, reply);
  }

  private async write(subject: string, call: HttpCall, reply: FastifyReply, key?: unknown): Promise<void> {
    const { token, requestId, fields, shareKey } = call;
    const { body: given, exchange } = reply.request;
    const body = Buffer.isBuffer(given) ? given : NO_BODY;
    const write = {
      token,
      requestId,
      ref: fields.ref as string,
      principal: fields.principal,
      key,
      bodyBytes: body.length,
    };
    const answer = await this.batcher.send(subject, shareKey, write, body).finally(exchange.prolong());
    if (answer.status === 200) void reply.send(answer.body);
    else sendProblem(reply, JSON.parse(answer.body) as Problem, answer.body);
  }

  private async stream({ token, requestId, fields: given }: HttpCall, reply: FastifyReply): Promise<void> {
    const { exchange, headers } = reply.request;
    const lastEventId = headers['last-event-id'];
    const fields = lastEventId ? { ...given, after: lastEventId, from_seq: undefined } : given;
    const response = new SseResponse(reply, exchange, this.buffers);
    await this.streams.open({ caller: exchange.caller, token, requestId, fields }, response);
    endRequestSpan(reply);
  }
}
