import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { type Caller, sessionOf, type Target } from '#auth';
import { problemFor } from '#contracts';
import { erase, isRefusal, onHold, type OwnerKey, Refused, type SessionAddress, type SessionKey } from '#domain';
import { AuditRecord, AuditTrail } from '#governance';
import { awaitingMend, BeyondMending, Diverged, Heads, Log, SessionWriter } from '#log';
import { SessionLists } from '#projections';
import { ForcedErasure } from '#recovery';

const ERASURES_AT_ONCE = 32;

type Fate = 'erased' | 'held' | 'damaged' | 'gone';

function fateOf(error: unknown): Fate {
  if (!(error instanceof Refused)) throw error;
  return error.refusal.code === 'ON_HOLD' ? 'held' : 'gone';
}

/** Only records erasures, which makes sessions unreadable. `Deletions` destroys the bytes. */
@Injectable()
export class Erasures {
  constructor(
    private readonly writer: SessionWriter,
    private readonly heads: Heads,
    private readonly log: Log,
    private readonly lists: SessionLists,
    private readonly forced: ForcedErasure,
    private readonly trail: AuditTrail,
  ) {}

  async erase(audit: AuditRecord, key: SessionKey, forget: boolean): Promise<void> {
    try {
      await this.writer.decide(key, async (session, { nowMs }) => {
        const decision = erase(session, { nowMs, forget });
        if (!session || isRefusal(decision)) return decision;
        audit.note({ forget, events: session.counters.lastSeq - session.attributes.removed.throughSeq });
        if (decision.facts.length > 0) await audit.begin();
        return decision;
      });
    } catch (error) {
      if (!(error instanceof Diverged)) throw error;
      if (!forget) throw new Diverged(`${error.message} An erasure with forget need not wait for the mend.`);
      await this.forgetUnmended(audit, key, error);
    }
  }

  /** Forgets a session whose state, and so whose hold, cannot be known. False if it is not such a one. */
  async force(
    audit: AuditRecord,
    address: SessionAddress,
    { despiteHold }: { despiteHold: boolean },
  ): Promise<boolean> {
    const damaged = await this.forced.beyondMending(address);
    if (!damaged) return false;
    const held = damaged.known.some(({ hold }) => hold);
    if (held && !despiteHold) {
      const detail = 'The damaged session was last known to be under a legal hold. despite_hold overrides that too.';
      throw new Refused({ code: 'ON_HOLD', detail });
    }

    const action = held ? 'session.erase.forced_despite_hold' : 'session.erase.forced';
    await audit.note({ forget: true }).begin({ action, ...(damaged.known[0] && { ref: damaged.known[0].ref }) });
    await damaged.forget();
    await this.untilFree(address);
    return true;
  }

  async eraseAll(audit: AuditRecord, caller: Caller, owner: OwnerKey, force: boolean) {
    // Postgres may lag, and would then miss the newest. The log may have lost some.
    const found = await Promise.all([this.log.sessionsOf(owner), this.lists.addressesOf(owner)]);
    const addresses = new Map(found.flat().map((address) => [address.sessionHash, address])).values();
    const counts: Record<Fate, number> = { erased: 0, held: 0, damaged: 0, gone: 0 };
    const failures: unknown[] = [];

    const eraseCounting = async (address: SessionAddress) => {
      if (failures.length >= ERASURES_AT_ONCE) return;
      await this.eraseOne(caller, owner, address, force).then(
        (fate) => (counts[fate] += 1),
        (error: unknown) => failures.push(error),
      );
    };
    await pMap(addresses, eraseCounting, { concurrency: ERASURES_AT_ONCE });
    const { erased, held, damaged } = counts;
    audit.note({ erased, held, damaged });
    if (failures.length > 0) throw failures[0];
    return { erased, held, ...(damaged > 0 && { damaged }) };
  }

  private async eraseOne(caller: Caller, owner: OwnerKey, address: SessionAddress, force: boolean): Promise<Fate> {
    try {
      const head = await this.heads.load(address).catch((error: unknown) => {
        if (!(error instanceof BeyondMending)) throw error;
      });
      if (!head) {
        const forced =
          force && (await this.audited(caller, owner, (audit) => this.force(audit, address, { despiteHold: false })));
        return forced ? 'erased' : 'damaged';
      }
      if (!head.session) return 'gone';
      const key = sessionOf(owner, head.session.attributes.ref);
      await this.audited(caller, key, (audit) => this.erase(audit, key, true));
      return 'erased';
    } catch (error) {
      if (!(error instanceof Diverged)) return fateOf(error);
      return this.audited(caller, owner, (audit) => this.forgetUnmended(audit, address, error)).then(
        () => 'erased',
        fateOf,
      );
    }
  }

  /** Its mend may be waiting for the very room that this makes. Throws `diverged` unless its state is known. */
  private async forgetUnmended(audit: AuditRecord, address: SessionAddress, diverged: Diverged): Promise<void> {
    const session = await this.forced.awaitingRoom(address);
    if (!session) throw diverged;
    if (session.known[0]?.hold) throw new Refused(onHold);
    await audit.note({ forget: true }).begin({ ref: session.known[0]?.ref });
    await session.forget();
    await this.untilFree(address);
  }

  /** The tombstone decides. The wait only lets the caller's next request find the ref free. */
  private async untilFree(address: SessionAddress): Promise<void> {
    const mended = () => this.heads.load(address).catch(() => Promise.reject(new Diverged()));
    await awaitingMend(mended, () => this.log.suspect(address)).catch(() => undefined);
  }

  /** Each session that goes with its principal gets an entry of its own. */
  private async audited<T>(caller: Caller, target: Target, work: (audit: AuditRecord) => Promise<T>): Promise<T> {
    const audit = new AuditRecord(this.trail, caller, 'session.erase', target, 'reserve');
    const working = work(audit);
    const problem = await working.then(
      () => null,
      (error: unknown) => problemFor(error, false),
    );
    if (audit.hasBegun) await audit.finish(problem);
    return working;
  }
}
