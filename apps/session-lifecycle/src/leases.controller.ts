import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { leaseView } from '#contracts';
import { acquireLease, leaseToken, limits, releaseLease, renewLease, SECOND_MS, type Session } from '#domain';
import { type Call, Operation, Storage } from '#runtime';

@Controller()
export class LeasesController {
  constructor(private readonly storage: Storage) {}

  @Operation('lease.acquire')
  async acquire(@Payload() { grant, request }: Call<'lease.acquire'>) {
    const { holder, create, force = false, exclusive = false, ttl_seconds = limits.defaultLeaseTtlSeconds } = request;
    const command = { holder, create, force, exclusive, ttlMs: ttl_seconds * SECOND_MS };
    return granted(
      await this.storage.writer.decide(grant.session, (session, context) =>
        acquireLease(session, { ...context, ...command }),
      ),
    );
  }

  @Operation('lease.renew')
  async renew(@Payload() { grant, request: { lease } }: Call<'lease.renew'>) {
    return granted(
      await this.storage.writer.decide(grant.session, (session, context) => renewLease(session, { ...context, lease })),
    );
  }

  @Operation('lease.release')
  async release(@Payload() { grant, request: { lease } }: Call<'lease.release'>) {
    await this.storage.writer.decide(grant.session, (session, context) => releaseLease(session, { ...context, lease }));
    return null;
  }
}

/** Only the holder sees this. The session's view has no token. */
function granted(session: Session) {
  const { profile, progress } = session;
  const view = leaseView(session);
  return {
    lease: leaseToken(profile, profile.leaseEpoch),
    epoch: profile.leaseEpoch,
    expires_at: view?.expires_at,
    generation: progress.generation,
    last_seq: progress.lastSeq,
    start_cursor: view?.start_cursor,
  };
}
