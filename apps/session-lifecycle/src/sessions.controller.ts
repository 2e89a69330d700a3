import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { putSettings, resetSession } from '#domain';
import { type Call, Operation, SessionEditor } from '#runtime';

@Controller()
export class SessionsController {
  constructor(private readonly editor: SessionEditor) {}

  @Operation('session.put')
  put(@Payload() { grant, request }: Call<'session.put'>) {
    return this.editor.decide(grant, (session, context) => putSettings(session, { ...context, settings: request }));
  }

  @Operation('session.reset')
  reset(@Payload() { grant, request }: Call<'session.reset'>) {
    return this.editor.decide(grant, (session, { nowMs }) =>
      resetSession(session, { nowMs, keepBindings: request.keep_bindings ?? false }),
    );
  }
}
