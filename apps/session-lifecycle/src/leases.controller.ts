import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { grantView } from '#contracts';
import { acquireLease, limits, refuseChanged, releaseLease, renewLease, runToStop, SECOND_MS, stopRun } from '#domain';
import { SessionWriter } from '#log';
import { type Call, Operation } from '#runtime';

@Controller()
export class LeasesController {
  constructor(private readonly writer: SessionWriter) {}

  @Operation('lease.acquire')
  async acquire(@Payload() { grant, request }: Call<'lease.acquire'>) {
    const { holder, create, force = false, exclusive = false, ttl_seconds = limits.defaultLeaseTtlSeconds } = request;
    const command = { holder, create, force, exclusive, ttlMs: ttl_seconds * SECOND_MS };
    const acquired = await this.writer.decide(grant.session, async (session, context) => {
      const parent = await this.writer.parentFor(grant.session, session, create);
      return acquireLease(session, { ...context, ...command, parent });
    });
    return grantView(acquired);
  }

  @Operation('lease.renew')
  async renew(@Payload() { grant, request: { lease } }: Call<'lease.renew'>) {
    return grantView(
      await this.writer.decide(grant.session, (session, context) => renewLease(session, { ...context, lease })),
    );
  }

  @Operation('lease.release')
  async release(@Payload() { grant, request: { lease } }: Call<'lease.release'>) {
    await this.writer.decide(grant.session, (session, context) => releaseLease(session, { ...context, lease }));
    return null;
  }

  @Operation('session.stop')
  async stop(@Payload() { grant, request }: Call<'session.stop'>) {
    const { grace_seconds = limits.defaultStopGraceSeconds, epoch } = request;
    let stopping = false;
    await this.writer.decide(grant.session, (session, context) => {
      const command = { ...context, epoch, graceMs: Math.round(grace_seconds * SECOND_MS) };
      stopping = session !== null && runToStop(session, command) !== null;
      return refuseChanged(session, request, context.nowMs) ?? stopRun(session, command);
    });
    return { stopping };
  }
}
