import { Injectable } from '@nestjs/common';
import { type Caller, sessionOf } from '#auth';
import { erase, isRefusal, onHold, type OwnerKey, Refused, type SessionAddress, type SessionKey } from '#domain';
import { awaitingMend, BeyondMending, Diverged } from '#log';
import { awaitingRoom, SessionLists, wreckOf } from '#projections';
import { Platform, Storage } from '#runtime';

const ERASURES_AT_ONCE = 32;

type Fate = 'erased' | 'held' | 'damaged' | 'gone';

function fateOf(error: unknown): Fate {
  if (!(error instanceof Refused)) throw error;
  return error.refusal.code === 'ON_HOLD' ? 'held' : 'gone';
}

/** Only records erasures, which makes sessions unreadable. `Disposals` destroys the bytes. */
@Injectable()
export class Erasures {
  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
  ) {}

  async erase(caller: Caller, key: SessionKey, forget: boolean): Promise<void> {
    let audited: Promise<void> | undefined;
    try {
      await this.storage.writer.decide(key, async (session, { nowMs }) => {
        const decision = erase(session, { nowMs, forget });
        if (!isRefusal(decision))
          await (audited ??= this.platform.audit.record(caller, 'session.erase', key, 'reserve'));
        return decision;
      });
    } catch (error) {
      if (!(error instanceof Diverged)) throw error;
      if (!forget) throw new Diverged(`${error.message} An erasure with forget need not wait for the mend.`);
      await this.forgetUnmended(caller, key, key, error);
    }
  }

  /** Forgets a session whose state, and so whose hold, cannot be known. False if it is not such a one. */
  async force(
    caller: Caller,
    address: SessionAddress,
    names: { principal: string; ref?: string },
    { despiteHold }: { despiteHold: boolean },
  ): Promise<boolean> {
    const wreck = await wreckOf(this.storage.deployment, address);
    if (!wreck) return false;
    const held = wreck.profiles.some(({ hold }) => hold);
    if (held && !despiteHold) {
      const detail = 'The damaged session was last known to be under a legal hold. despite_hold overrides that too.';
      throw new Refused({ code: 'ON_HOLD', detail });
    }

    const target = { principal: names.principal, ref: names.ref ?? wreck.profiles[0]?.ref };
    const action = held ? 'session.erase.forced_despite_hold' : 'session.erase.forced';
    await this.platform.audit.record(caller, action, target, 'reserve');
    await wreck.forget();
    await this.untilFree(address);
    return true;
  }

  async eraseAll(caller: Caller, owner: OwnerKey, force: boolean) {
    // Postgres may lag, and would then miss the newest. The log may have lost some.
    const found = await Promise.all([
      this.platform.log.sessionsOf(owner),
      new SessionLists(this.storage.database).addressesOf(owner),
    ]);
    const addresses = new Map(found.flat().map((address) => [address.sessionHash, address])).values();
    const counts: Record<Fate, number> = { erased: 0, held: 0, damaged: 0, gone: 0 };
    const failures: unknown[] = [];

    const eraseEach = async () => {
      for (const address of addresses) {
        await this.eraseOne(caller, owner, address, force).then(
          (fate) => (counts[fate] += 1),
          (error: unknown) => failures.push(error),
        );
        if (failures.length >= ERASURES_AT_ONCE) return;
      }
    };
    await Promise.all(Array.from({ length: ERASURES_AT_ONCE }, eraseEach));
    if (failures.length > 0) throw failures[0];
    const { erased, held, damaged } = counts;
    return { erased, held, ...(damaged > 0 && { damaged }) };
  }

  private async eraseOne(caller: Caller, owner: OwnerKey, address: SessionAddress, force: boolean): Promise<Fate> {
    try {
      const head = await this.storage.heads.load(address).catch((error: unknown) => {
        if (!(error instanceof BeyondMending)) throw error;
      });
      if (!head)
        return force && (await this.force(caller, address, owner, { despiteHold: false })) ? 'erased' : 'damaged';
      if (!head.session) return 'gone';
      await this.erase(caller, sessionOf(owner, head.session.profile.ref), true);
      return 'erased';
    } catch (error) {
      if (error instanceof Diverged)
        return this.forgetUnmended(caller, owner, address, error).then(() => 'erased', fateOf);
      return fateOf(error);
    }
  }

  /** Its mend may be waiting for the very room that this makes. Throws `diverged` unless its state is known. */
  private async forgetUnmended(
    caller: Caller,
    { principal }: { principal: string },
    address: SessionAddress,
    diverged: Diverged,
  ): Promise<void> {
    const session = await awaitingRoom(this.storage.deployment, address);
    if (!session) throw diverged;
    if (session.profile.hold) throw new Refused(onHold);
    await this.platform.audit.record(caller, 'session.erase', { principal, ref: session.profile.ref }, 'reserve');
    await session.forget();
    await this.untilFree(address);
  }

  /** The tombstone decides. The wait only lets the caller's next request find the ref free. */
  private async untilFree(address: SessionAddress): Promise<void> {
    const mended = () => this.storage.heads.load(address).catch(() => Promise.reject(new Diverged()));
    await awaitingMend(mended, () => this.platform.log.suspect(address)).catch(() => undefined);
  }
}
