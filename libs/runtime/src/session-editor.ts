import { Injectable } from '@nestjs/common';
import type { Grant } from '#auth';
import { sessionView, type SessionView } from '#contracts';
import { type Decision, type Policy, type Preconditions, refuseChanged, type Session } from '#domain';
import { Policies } from '#governance';
import { type Context, SessionWriter } from '#log';

/** For the operations that change a session and answer with its view. */
@Injectable()
export class SessionEditor {
  constructor(
    private readonly writer: SessionWriter,
    private readonly policies: Policies,
  ) {}

  async decide(
    grant: Grant,
    rule: (session: Session | null, context: Context) => Decision | Promise<Decision>,
    preconditions: Preconditions = {},
  ): Promise<SessionView> {
    const policy = await this.policies.of(grant.caller);
    const decided = await this.writer.decide(
      grant.session,
      (session, context) => refuseChanged(session, preconditions, context.nowMs) ?? rule(session, context),
    );
    return viewFor(grant, decided, policy);
  }

  async view(grant: Grant, session: Session): Promise<SessionView> {
    return viewFor(grant, session, await this.policies.of(grant.caller));
  }
}

function viewFor({ caller }: Grant, session: Session, policy: Policy): SessionView {
  return sessionView(session, policy, Date.now(), caller.scopes.has('admin'));
}
