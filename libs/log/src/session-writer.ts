import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { BrokerFull, InFlight, NoRoom, Room } from '#broker';
import {
  awaitsConfirmation,
  beingForked,
  type Change,
  confirmParent,
  countsAgainstQuota,
  type Decision,
  freesOrProtects,
  isRefusal,
  type Moment,
  noSuchParent,
  type Origin,
  orThrow,
  Outage,
  Refused,
  type RequestedSettings,
  type Session,
  sessionHashOf,
  type SessionKey,
  visible,
} from '#domain';
import { ByteQuota, Policies, SessionQuota } from '#governance';
import { replaces } from './chain';
import { Commit, type NewCommit } from './commit';
import { BeyondMending, Diverged } from './divergence';
import { Heads } from './heads';
import { type Head, Log } from './log';
import { Unconfirmed, WriteGuard } from './write-guard';

export type Context = Moment & Origin;

/** What to commit, if anything, and what to answer once that has happened. */
export interface Plan<Result> {
  readonly newCommit: NewCommit | null;
  readonly result: Result;
}

export interface Written<Result> {
  readonly result: Result;
  readonly before: Head;
  readonly after: Head;
  /** The guard's connection epoch, in which alone these positions can be trusted. */
  readonly connectionEpoch: number;
}

type Planner<Result> = (head: Head, context: Context) => Plan<Result> | Promise<Plan<Result>>;

/** Commits one plan. It may be called only during the session's turn. */
export type Write = <Result>(plan: Planner<Result>) => Promise<Written<Result>>;

/** Why a write that no rule refuses was not carried out. */
export type WriteFailure = 'full' | 'diverged' | 'beyond_mending' | 'unconfirmed' | 'contended' | 'unavailable';

export abstract class WriteObserver {
  abstract onConflict(): void;
  abstract onWriteFailure(cause: WriteFailure): void;
}

class Contended extends Outage {}

function causeOf(error: Outage): WriteFailure {
  if (error instanceof NoRoom || error instanceof BrokerFull) return 'full';
  if (error instanceof Diverged) return 'diverged';
  if (error instanceof BeyondMending) return 'beyond_mending';
  if (error instanceof Unconfirmed) return 'unconfirmed';
  return error instanceof Contended ? 'contended' : 'unavailable';
}

const MOST_QUEUED = 1000;
const MOST_ATTEMPTS = 40;
const MOST_JITTER_MS = 25;

const newIdentity = () => ({
  incarnation: randomBytes(9).toString('base64url'),
  salt: randomBytes(16).toString('base64url'),
});

/**
 * The one way to write to a session: load its state, decide, and append one commit on condition that the subject
 * has not moved. All writes to a session thereby have one order, across services and copies, with no lock.
 */
@Injectable()
export class SessionWriter {
  private readonly queues = new InFlight<string, { tail: Promise<unknown>; length: number }>();

  constructor(
    private readonly log: Log,
    private readonly guard: WriteGuard,
    private readonly heads: Heads,
    private readonly room: Room,
    private readonly policies: Policies,
    private readonly quota: SessionQuota,
    private readonly byteQuota: ByteQuota,
    private readonly observer: WriteObserver,
  ) {}

  /** Commits a rule's decision and returns the session after it, or throws the rule's refusal. */
  async decide(
    key: SessionKey,
    rule: (session: Session | null, context: Context) => Decision | Promise<Decision>,
  ): Promise<Session> {
    const { result } = await this.write<Decision>(key, async (head, context) => {
      const decision = await rule(visible(head.session), context);
      const commits = !isRefusal(decision) && decision.facts.length > 0;
      if (commits && head.session && !visible(head.session)) return { newCommit: null, result: beingForked };
      return { newCommit: commits ? { change: decision } : null, result: decision };
    });
    return orThrow(result).session;
  }

  /** For sweeps, to which a session that has gone meanwhile is no error. Returns what was changed, if anything. */
  async maintain(
    key: SessionKey,
    rule: (session: Session, nowMs: number) => Change,
  ): Promise<{ before: Session; after: Session } | null> {
    const { result } = await this.write(key, ({ session }, { nowMs }) => {
      const change = session && rule(session, nowMs);
      if (!session || !change?.facts.length) return { newCommit: null, result: null };
      return { newCommit: { change }, result: { before: session, after: change.session } };
    });
    return result;
  }

  /** Writers of one session wait for each other here. Left to race, they would mostly conflict. */
  inTurn<T>(key: SessionKey, work: (write: Write) => Promise<T>): Promise<T> {
    const queue = this.queues.get(key.sessionHash) ?? { tail: Promise.resolve(), length: 0 };
    if (queue.length >= MOST_QUEUED) {
      this.observer.onWriteFailure('contended');
      return Promise.reject(new Outage('Too many writes are waiting for this session. Nothing was stored.'));
    }

    const write: Write = (plan) =>
      this.attempt(key, plan).catch((error: unknown) => {
        if (error instanceof Outage) this.observer.onWriteFailure(causeOf(error));
        throw error;
      });
    const done = queue.length === 0 ? work(write) : queue.tail.then(() => work(write));
    const leave = () => --queue.length === 0 && this.queues.delete(key.sessionHash);
    queue.length += 1;
    queue.tail = done.then(leave, leave);
    this.queues.set(key.sessionHash, queue);
    return done;
  }

  write<Result>(key: SessionKey, plan: Planner<Result>): Promise<Written<Result>> {
    return this.inTurn(key, (write) => write(plan));
  }

  /** For the rule that may create `session` with these settings. */
  async parentFor(key: SessionKey, session: Session | null, settings: RequestedSettings | undefined) {
    return session || settings?.parent === undefined ? null : this.sibling(key, settings.parent);
  }

  private async sibling(
    { tenant, principal, tenantHash, ownerHash }: SessionKey,
    ref: string,
  ): Promise<Session | null> {
    const sessionHash = sessionHashOf({ tenant, principal, ref });
    return (await this.heads.load({ tenantHash, ownerHash, sessionHash })).session;
  }

  /** No write to a child is answered until its parent is confirmed, whichever request has created it. */
  private confirmed<Result>(key: SessionKey, written: Written<Result>): Written<Result> | Promise<Written<Result>> {
    if (!written.after.session || !awaitsConfirmation(written.after.session)) return written;
    const { incarnation, parent } = written.after.session.attributes;
    const confirming = this.attempt(key, async ({ session }, { nowMs }) => {
      if (!parent || session?.attributes.incarnation !== incarnation) return { newCommit: null, result: null };
      const change = confirmParent(session, { nowMs, parent: await this.sibling(key, parent.ref) });
      return { newCommit: change.facts.length > 0 ? { change } : null, result: null };
    });
    return confirming.then(({ after }) =>
      after.session?.attributes.incarnation === incarnation ? written : Promise.reject(new Refused(noSuchParent)),
    );
  }

  private async attempt<Result>(key: SessionKey, plan: Planner<Result>): Promise<Written<Result>> {
    const { shard, stream } = this.log.locate(key);
    let stale = false;

    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const { connectionEpoch } = this.guard;
      const policy = await this.policies.of(key);
      const cached = stale ? undefined : this.heads.cached(key);
      const before = cached ?? (await this.heads.load(key));

      const context = { nowMs: Date.now(), resetPolicy: policy.reset, names: key, newIdentity };
      const { newCommit, result } = await plan(before, context);
      stale = true;
      if (!newCommit) {
        // Only a conditional write can prove a cached state right. Anything else needs a fresh one.
        if (cached) continue;
        return this.confirmed(key, { result, before, after: before, connectionEpoch });
      }

      if (!before.session) await this.quota.admit(key, policy.max_sessions_per_principal, before.position > 0);
      const replacing = replaces(before, newCommit.change.session);
      const commit = Commit.encode(newCommit, replacing ? { ...before, hash: before.previousHash } : before);
      const settle = countsAgainstQuota(newCommit.change)
        ? await this.byteQuota.take(key, shard, commit.bytes.length)
        : null;
      let position: number | null = null;
      try {
        position = await this.publish(key, commit, {
          after: before.position,
          connectionEpoch,
          mayUseReserve: freesOrProtects(newCommit.change),
        });
      } finally {
        settle?.(position);
      }
      if (position !== null) {
        // If this fails, the old renewal stays, and is harmless.
        if (replacing) stream.drop(before.position).catch(() => undefined);
        const { hash, previousHash } = commit;
        const session = commit.isTombstone ? null : newCommit.change.session;
        const after = { position, hash, previousHash, snapshotPosition: commit.snapshotPosition || position, session };
        this.heads.advance(key, after, connectionEpoch);
        return this.confirmed(key, { result, before, after, connectionEpoch });
      }
      if (connectionEpoch !== this.guard.connectionEpoch) continue;
      this.observer.onConflict();
      if (attempt > 0) await sleep(Math.random() * Math.min(2 ** attempt, MOST_JITTER_MS));
    }
    throw new Contended('Too many writers are competing for this session. Nothing was stored.');
  }

  /**
   * Null if the decision is out of date. A publish that fails may still have landed, so it is never decided again. The
   * cached head is then merely stale, which the next write's condition finds out.
   */
  private async publish(
    key: SessionKey,
    { bytes }: Commit,
    { after, connectionEpoch, mayUseReserve }: { after: number; connectionEpoch: number; mayUseReserve: boolean },
  ): Promise<number | null> {
    const { shard, stream, subject } = this.log.locate(key);
    if (!mayUseReserve) await this.room.take('ordinary', bytes.length, shard);
    if (connectionEpoch !== this.guard.connectionEpoch) return null;

    const projectedThrough = this.guard.projectedThrough(shard);
    const publish = () => stream.publish(subject, bytes, after, key.tenantHash);
    const position = await (mayUseReserve ? this.room.force(shard, bytes.length, publish) : publish());
    if (position !== null && position <= projectedThrough) throw this.guard.lostTail(shard);
    return position;
  }
}
