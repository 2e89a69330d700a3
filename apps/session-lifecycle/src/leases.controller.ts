import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { grantView } from '#contracts';
import { acquireLease, limits, releaseLease, renewLease, SECOND_MS } from '#domain';
import { SessionWriter } from '#log';
import { type Call, Operation } from '#runtime';

@Controller()
export class LeasesController {
  constructor(private readonly writer: SessionWriter) {}

  @Operation('lease.acquire')
  async acquire(@Payload() { grant, request }: Call<'lease.acquire'>) {
    const { holder, create, force = false, exclusive = false, ttl_seconds = limits.defaultLeaseTtlSeconds } = request;
    const command = { holder, create, force, exclusive, ttlMs: ttl_seconds * SECOND_MS };
    return grantView(
      await this.writer.decide(grant.session, (session, context) => acquireLease(session, { ...context, ...command })),
    );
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
}
