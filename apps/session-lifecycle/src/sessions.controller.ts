import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { putSettings, resetSession } from '#domain';
import { type Call, decideAndView, Operation, Platform, Storage } from '#runtime';

@Controller()
export class SessionsController {
  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
  ) {}

  @Operation('session.put')
  put(@Payload() { grant, request }: Call<'session.put'>) {
    return decideAndView(this.platform, this.storage, grant, (session, context) =>
      putSettings(session, { ...context, settings: request }),
    );
  }

  @Operation('session.reset')
  reset(@Payload() { grant, request }: Call<'session.reset'>) {
    return decideAndView(this.platform, this.storage, grant, (session, { nowMs }) =>
      resetSession(session, { nowMs, keepBindings: request.keep_bindings ?? false }),
    );
  }
}
