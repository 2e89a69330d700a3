import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Change,
  countsAgainstQuota,
  type Decision,
  freesOrProtects,
  isRefusal,
  type Moment,
  type Origin,
  orThrow,
  Outage,
  type Session,
  type SessionKey,
} from '#domain';
import type { ByteQuota } from './byte-quota';
import { replaces } from './chain';
import { Commit, type Draft } from './commit';
import { BeyondMending, Diverged } from './divergence';
import type { Heads } from './heads';
import { InFlight } from './in-flight';
import type { Head, Log } from './log';
import type { Policies } from './policies';
import type { Quota } from './quota';
import { NoRoom, type Room } from './room';
import { BrokerFull } from './stream';
import { Unconfirmed, type WriteGuard } from './write-guard';

export type Context = Moment & Origin;

/** What to commit, if anything, and what to answer once that has happened. */
export interface Plan<Result> {
  readonly draft: Draft | null;
  readonly result: Result;
}

export interface Written<Result> {
  readonly result: Result;
  readonly before: Head;
  readonly after: Head;
  /** The guard's era, in which alone these positions can be trusted. */
  readonly era: number;
}

type Planner<Result> = (head: Head, context: Context) => Plan<Result> | Promise<Plan<Result>>;

/** Why a write that no rule refuses was not carried out. */
export type WriteFailure = 'full' | 'diverged' | 'beyond_mending' | 'unconfirmed' | 'contended' | 'unavailable';

export interface WriteObserver {
  onConflict(): void;
  onFailure(cause: WriteFailure): void;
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

const newIdentity = () => ({ life: randomBytes(9).toString('base64url'), salt: randomBytes(16).toString('base64url') });

/**
 * The one way to write to a session: load its state, decide, and append one commit on condition that the subject
 * has not moved. All writes to a session thereby have one order, across services and copies, with no lock.
 */
export class SessionWriter {
  private readonly queues = new InFlight<string, { tail: Promise<unknown>; length: number }>();

  constructor(
    private readonly log: Log,
    private readonly guard: WriteGuard,
    private readonly heads: Heads,
    private readonly room: Room,
    private readonly policies: Policies,
    private readonly quota: Quota,
    private readonly byteQuota: Pick<ByteQuota, 'take'>,
    private readonly observer: WriteObserver,
  ) {}

  /** Commits a rule's decision and returns the session after it, or throws the rule's refusal. */
  async decide(
    key: SessionKey,
    rule: (session: Session | null, context: Context) => Decision | Promise<Decision>,
  ): Promise<Session> {
    const { result } = await this.write(key, async (head, context) => {
      const decision = await rule(head.session, context);
      const commits = !isRefusal(decision) && decision.facts.length > 0;
      return { draft: commits ? { change: decision } : null, result: decision };
    });
    return orThrow(result).session;
  }

  /** For sweeps, to which a session that has gone meanwhile is no error. Returns what was changed, if anything. */
  async tidy(
    key: SessionKey,
    rule: (session: Session, nowMs: number) => Change,
  ): Promise<{ before: Session; after: Session } | null> {
    const { result } = await this.write(key, ({ session }, { nowMs }) => {
      const change = session && rule(session, nowMs);
      if (!session || !change?.facts.length) return { draft: null, result: null };
      return { draft: { change }, result: { before: session, after: change.session } };
    });
    return result;
  }

  /** Writes to one session wait for each other here. Left to race, they would mostly conflict. */
  write<Result>(key: SessionKey, plan: Planner<Result>): Promise<Written<Result>> {
    const queue = this.queues.get(key.sessionHash) ?? { tail: Promise.resolve(), length: 0 };
    if (queue.length >= MOST_QUEUED) {
      this.observer.onFailure('contended');
      return Promise.reject(new Outage('Too many writes are waiting for this session.'));
    }

    const run = () => this.attempt(key, plan);
    const written = queue.length === 0 ? run() : queue.tail.then(run);
    const leave = () => --queue.length === 0 && this.queues.delete(key.sessionHash);
    queue.length += 1;
    queue.tail = written.then(leave, (error: unknown) => {
      if (error instanceof Outage) this.observer.onFailure(causeOf(error));
      leave();
    });
    this.queues.set(key.sessionHash, queue);
    return written;
  }

  private async attempt<Result>(key: SessionKey, plan: Planner<Result>): Promise<Written<Result>> {
    const { shard, stream } = this.log.locate(key);
    let stale = false;

    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const { era } = this.guard;
      const policy = await this.policies.of(key);
      const cached = stale ? undefined : this.heads.cached(key);
      const before = cached ?? (await this.heads.load(key));

      const context = { nowMs: Date.now(), resetPolicy: policy.reset, names: key, newIdentity };
      const { draft, result } = await plan(before, context);
      stale = true;
      if (!draft) {
        // Only a conditional write can prove a cached state right. Anything else needs a fresh one.
        if (cached) continue;
        return { result, before, after: before, era };
      }

      if (!before.session) await this.quota.admit(key, policy.max_sessions_per_principal, before.position > 0);
      const replacing = replaces(before, draft.change.session);
      const commit = Commit.encode(draft, replacing ? { ...before, hash: before.previousHash } : before);
      const settle = countsAgainstQuota(draft.change)
        ? await this.byteQuota.take(key, shard, commit.bytes.length)
        : null;
      let position: number | null = null;
      try {
        position = await this.publish(key, commit, {
          after: before.position,
          era,
          mayUseReserve: freesOrProtects(draft.change),
        });
      } finally {
        settle?.(position);
      }
      if (position !== null) {
        // If this fails, the old renewal stays, and is harmless.
        if (replacing) stream.drop(before.position).catch(() => undefined);
        const { hash, previousHash } = commit;
        const session = commit.isTombstone ? null : draft.change.session;
        const after = { position, hash, previousHash, snapshotPosition: commit.snapshotPosition || position, session };
        this.heads.advance(key, after, era);
        return { result, before, after, era };
      }
      if (era !== this.guard.era) continue;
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
    { after, era, mayUseReserve }: { after: number; era: number; mayUseReserve: boolean },
  ): Promise<number | null> {
    const { shard, stream, subject } = this.log.locate(key);
    if (!mayUseReserve) await this.room.take('ordinary', bytes.length, shard);
    if (era !== this.guard.era) return null;

    const projectedThrough = this.guard.projectedThrough(shard);
    const publish = () => stream.publish(subject, bytes, after, key.tenantHash);
    const position = await (mayUseReserve ? this.room.force(shard, bytes.length, publish) : publish());
    if (position !== null && position <= projectedThrough) throw this.guard.lostTail(shard);
    return position;
  }
}
