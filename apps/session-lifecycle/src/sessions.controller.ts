import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { sessionOf } from '#auth';
import { patchSettings, putSettings, resetSession } from '#domain';
import { SessionWriter } from '#log';
import { type Call, Operation, SessionEditor } from '#runtime';
import { Forks } from './forks';

@Controller()
export class SessionsController {
  constructor(
    private readonly editor: SessionEditor,
    private readonly writer: SessionWriter,
    private readonly forks: Forks,
  ) {}

  @Operation('session.put')
  put(@Payload() { grant, request }: Call<'session.put'>) {
    return this.editor.decide(grant, async (session, context) => {
      const parent = await this.writer.parentFor(grant.session, session, request);
      return putSettings(session, { ...context, parent, settings: request });
    });
  }

  @Operation('session.patch')
  patch(@Payload() { grant, request }: Call<'session.patch'>) {
    return this.editor.decide(grant, (session, context) => patchSettings(session, { ...context, patch: request }));
  }

  @Operation('session.fork')
  async fork(@Payload() { grant, request }: Call<'session.fork'>) {
    return this.editor.view(grant, await this.forks.fork(grant.session, sessionOf(grant.owner, request.to), request));
  }

  @Operation('session.reset')
  reset(@Payload() { grant, request }: Call<'session.reset'>) {
    const keepBindings = request.keep_bindings ?? false;
    return this.editor.decide(grant, (session, { nowMs }) => resetSession(session, { nowMs, keepBindings }), request);
  }
}
