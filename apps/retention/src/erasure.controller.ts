import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { type Caller, sessionOf } from '#auth';
import { erase, isRefusal, Refused, type SessionKey, setHold } from '#domain';
import { type Call, decideAndView, Operation, Platform, Storage } from '#runtime';

const ERASURES_AT_ONCE = 32;

@Controller()
export class ErasureController {
  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
  ) {}

  @Operation('session.erase')
  async eraseSession(@Payload() { grant, request }: Call<'session.erase'>) {
    await this.erase(grant.caller, grant.session, request.forget ?? false);
    return { erasure: 'pending' };
  }

  /** The sessions are found in the log. The projection may lag, and would then miss the newest. */
  @Operation('admin.principal.erase')
  async erasePrincipal(@Payload() { grant: { caller, owner } }: Call<'admin.principal.erase'>) {
    const { log } = this.platform;
    const addresses = (await log.sessionsOf(owner)).values();
    const counts = { erased: 0, held: 0 };
    const failures: unknown[] = [];

    const eraseEach = async () => {
      for (const address of addresses) {
        try {
          const { session } = await log.head(address);
          if (!session) continue;
          await this.erase(caller, sessionOf(owner, session.profile.ref), true);
          counts.erased += 1;
        } catch (error) {
          if (!(error instanceof Refused)) failures.push(error);
          else if (error.refusal.code === 'ON_HOLD') counts.held += 1;
          if (failures.length >= ERASURES_AT_ONCE) return;
        }
      }
    };
    await Promise.all(Array.from({ length: ERASURES_AT_ONCE }, eraseEach));
    if (failures.length > 0) throw failures[0];
    return counts;
  }

  @Operation('admin.hold.put')
  placeHold(@Payload() { grant, request: { reason } }: Call<'admin.hold.put'>) {
    return decideAndView(this.platform, this.storage, grant, (session, { nowMs }) =>
      setHold(session, { nowMs, hold: { reason } }),
    );
  }

  @Operation('admin.hold.delete')
  liftHold(@Payload() { grant }: Call<'admin.hold.delete'>) {
    return decideAndView(this.platform, this.storage, grant, (session, { nowMs }) =>
      setHold(session, { nowMs, hold: null }),
    );
  }

  /** Only records the erasure, which makes the session unreadable. `Disposals` destroys the bytes. */
  private async erase(caller: Caller, key: SessionKey, forget: boolean): Promise<void> {
    let audited: Promise<void> | undefined;
    await this.storage.writer.decide(key, async (session, { nowMs }) => {
      const decision = erase(session, { nowMs, forget });
      if (!isRefusal(decision)) await (audited ??= this.platform.audit.record(caller, 'session.erase', key));
      return decision;
    });
  }
}
