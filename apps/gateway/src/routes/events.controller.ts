import { Controller, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import type { Problem } from '#contracts';
import { AppendBatcher } from '../append-batcher';
import { type HttpCall, wantsStream } from '../http/http-call';
import { sendProblem } from '../http/problems';
import { Call, Route } from '../http/route';
import { LiveStreams } from '../live/live-streams';
import { Services } from '../services';

const NO_BODY = Buffer.alloc(0);

@ApiTags('Events')
@Controller()
export class EventsController {
  constructor(
    private readonly services: Services,
    private readonly batcher: AppendBatcher,
    private readonly streams: LiveStreams,
  ) {}

  @Route('POST /v1/sessions/:ref/events', 'events.append', { summary: 'Append events', answer: 'AppendReceipt' })
  append(@Call() { token, requestId, fields, shareKey }: HttpCall, @Res() reply: FastifyReply): void {
    const { headers, body: given, exchange } = reply.request;
    const body = Buffer.isBuffer(given) ? given : NO_BODY;
    const [ref, key] = [fields.ref as string, headers['idempotency-key']];
    const finish = exchange.prolong();
    this.batcher.add(
      shareKey,
      { token, requestId, ref, principal: fields.principal, key, bodyBytes: body.length },
      body,
      (status, text) => {
        finish();
        if (status === 200) void reply.send(text);
        else sendProblem(reply, JSON.parse(text) as Problem, text);
      },
    );
  }

  @Route('GET /v1/sessions/:ref/events', 'events.read', {
    summary: 'Resume a session, or follow it live',
    answer: 'EventPage',
    alternative: [
      'text/event-stream',
      'The backlog and then new events, with `caught_up`, `rolled`, `lease` and `problem` frames.',
    ],
  })
  events(@Call() call: HttpCall, @Res() reply: FastifyReply): Promise<void> | void {
    return wantsStream(reply.request) ? this.streams.open(call, reply) : this.services.relay(call, reply);
  }

  @Route('GET /v1/sessions/:ref/messages', 'messages.read', {
    summary: 'Look back at a conversation',
    answer: 'MessagePage',
  })
  messages(@Call() call: HttpCall, @Res() reply: FastifyReply): void {
    this.services.relay(call, reply);
  }

  @Route('POST /v1/sessions/:ref/read-tokens', 'read-token.create', {
    summary: 'Make a token that reads one session',
    answer: 'ReadToken',
  })
  createReadToken(@Call() call: HttpCall) {
    return this.services.ask(call);
  }
}
