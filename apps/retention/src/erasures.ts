import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { type Caller, sessionOf, type Target } from '#auth';
import { BlobIndex } from '#blobs';
import { problemFor, type RequestOf } from '#contracts';
import {
  abandonFork,
  beginCascade,
  type Decision,
  erase,
  hasPreconditions,
  isRefusal,
  onHold,
  type OwnerKey,
  type Preconditions,
  refuseChanged,
  Refused,
  type Session,
  type SessionAddress,
  type SessionKey,
  stateChanged,
  visible,
} from '#domain';
import { type Actor, AuditRecord, AuditTrail } from '#governance';
import { awaitingMend, BeyondMending, Diverged, DraftStore, Heads, Log, SessionWriter } from '#log';
import { ProjectionLag, SessionLists } from '#projections';
import { ForcedErasure } from '#recovery';

export const ERASURES_AT_ONCE = 32;

type ErasePrincipal = RequestOf<'admin.principal.erase'>;

export type Fate = 'erased' | 'held' | 'damaged' | 'gone';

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
    private readonly drafts: DraftStore,
    private readonly blobs: BlobIndex,
    private readonly lag: ProjectionLag,
  ) {}

  async erase(audit: AuditRecord, key: SessionKey, forget: boolean, given: Preconditions = {}): Promise<void> {
    try {
      await this.record(audit, key, forget, (session, nowMs) => erase(session, { nowMs, forget }), given);
    } catch (error) {
      if (!(error instanceof Diverged) || hasPreconditions(given)) throw error;
      if (!forget) throw new Diverged(`${error.message} An erasure with forget need not wait for the mend.`);
      await this.forgetUnmended(audit, key, error);
    }
  }

  /** Returns the session with the record that its descendants are to follow. */
  beginCascade(
    audit: AuditRecord,
    key: SessionKey,
    { principal: actor }: Actor,
    forget: boolean,
    given: Preconditions = {},
  ): Promise<Session> {
    return this.record(audit, key, forget, (session, nowMs) => beginCascade(session, { nowMs, forget, actor }), given);
  }

  /** One step of a cascade. Another session that has taken the descendant's ref stays. */
  async eraseDescendant(actor: Actor, key: SessionKey, incarnation: string, forget: boolean): Promise<Fate> {
    const rule = (session: Session | null, nowMs: number) =>
      erase(session?.attributes.incarnation === incarnation ? session : null, { nowMs, forget });
    return this.audited(actor, key, (audit) => this.record(audit.note({ cascade: true }), key, forget, rule)).then(
      () => 'erased',
      (error: unknown) => (error instanceof BeyondMending ? 'damaged' : fateOf(error)),
    );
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

  async eraseAll(audit: AuditRecord, caller: Caller, owner: OwnerKey, request: ErasePrincipal) {
    // Postgres may lag, and would then miss the newest. The log may have lost some.
    const found = await Promise.all([this.log.sessionsOf(owner), this.lists.addressesOf(owner)]);
    // Only now, so that each session that was found is among those counted.
    await this.requireCounts(owner, request);
    await this.blobs.abandonAllOf(owner);
    const addresses = new Map(found.flat().map((address) => [address.sessionHash, address])).values();
    const counts: Record<Fate, number> = { erased: 0, held: 0, damaged: 0, gone: 0 };
    const failures: unknown[] = [];

    const eraseCounting = async (address: SessionAddress) => {
      if (failures.length >= ERASURES_AT_ONCE) return;
      await this.eraseOne(caller, owner, address, request.force ?? false).then(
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

  private async requireCounts(owner: OwnerKey, { if_sessions, if_held }: ErasePrincipal): Promise<void> {
    if (if_sessions === undefined && if_held === undefined) return;
    await this.lag.requireCaughtUp(owner);
    const { sessions, held } = await this.lists.summaryOf(owner);
    if ((if_sessions ?? sessions) === sessions && (if_held ?? held) === held) return;
    throw new Refused(stateChanged(`The principal's sessions are now ${sessions}, with ${held} on hold.`));
  }

  private async record(
    audit: AuditRecord,
    key: SessionKey,
    forget: boolean,
    rule: (session: Session | null, nowMs: number) => Decision,
    given: Preconditions = {},
  ): Promise<Session> {
    const erased = await this.writer.decide(key, async (session, { nowMs }) => {
      const decision = refuseChanged(session, given, nowMs) ?? rule(session, nowMs);
      // An upload neither creates a session nor writes to one, so there may be uploads and nothing to record.
      if (!session || (!isRefusal(decision) && decision.facts.length === 0)) await this.dropUploads(key);
      if (!session || isRefusal(decision)) return decision;
      audit.note({ forget, events: session.counters.lastSeq - session.attributes.removed.throughSeq });
      if (decision.facts.length > 0) await audit.begin();
      return decision;
    });
    // The erasure hides them already, and their sweep drops what this leaves.
    if (erased.attributes.leaseEpoch > 0) await this.drafts.dropAllOf(key).catch(() => undefined);
    return erased;
  }

  /** With Postgres down, they go at the end of their day. */
  private async dropUploads(key: SessionKey): Promise<void> {
    await this.blobs.abandon(key).catch(() => undefined);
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
      if (!visible(head.session) && (await this.writer.maintain(key, abandonFork))) return 'gone';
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

  /** Each session that goes with its principal or its ancestor gets an entry of its own. */
  private async audited<T>(actor: Actor, target: Target, work: (audit: AuditRecord) => Promise<T>): Promise<T> {
    const audit = new AuditRecord(this.trail, actor, 'session.erase', target, 'reserve');
    const working = work(audit);
    const problem = await working.then(
      () => null,
      (error: unknown) => problemFor(error, false),
    );
    if (audit.hasBegun) await audit.finish(problem);
    return working;
  }
}
