import { Injectable } from '@nestjs/common';
import type { Grant } from '#auth';
import { type SessionView, sessionView } from '#contracts';
import type { Decision, Session } from '#domain';
import { Policies } from '#governance';
import { type Context, SessionWriter } from '#log';

/** For the operations that change a session and answer with its view. */
@Injectable()
export class SessionEditor {
  constructor(
    private readonly writer: SessionWriter,
    private readonly policies: Policies,
  ) {}

  async decide(grant: Grant, rule: (session: Session | null, context: Context) => Decision): Promise<SessionView> {
    const key = grant.session;
    const policy = await this.policies.of(key);
    return sessionView(await this.writer.decide(key, rule), policy, Date.now(), grant.caller.scopes.has('admin'));
  }
}
