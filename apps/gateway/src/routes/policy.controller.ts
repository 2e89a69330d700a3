import { Controller, Headers, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { AnswerOf } from '#contracts';
import { policyTag } from '#domain';
import type { HttpCall } from '../http/http-call';
import { CallOf, Route } from '../http/route';
import { Services } from '../services';

/** Adds HTTP's own way to make a change conditional: `ETag` and `If-Match`. */
@Controller()
export class PolicyController {
  constructor(private readonly services: Services) {}

  @Route('admin.policy.get')
  async get(@CallOf() call: HttpCall, @Res({ passthrough: true }) reply: FastifyReply): Promise<Buffer> {
    return withTag(await this.services.ask(call), reply);
  }

  @Route('admin.policy.put')
  async put(
    @CallOf() call: HttpCall,
    @Headers('if-match') if_match: string | undefined,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<Buffer> {
    const answer = await this.services.ask({ ...call, fields: { ...call.fields, if_match } });
    return call.fields.dry_run ? answer : withTag(answer, reply);
  }
}

function withTag(answer: Buffer, reply: FastifyReply): Buffer {
  const { etag, ...overrides } = JSON.parse(answer.toString()) as AnswerOf<'admin.policy.get'>;
  void reply.header('etag', etag ?? policyTag(overrides));
  return answer;
}
