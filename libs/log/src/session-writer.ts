import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import {
  type Change,
  type Decision,
  isRefusal,
  type Moment,
  type Origin,
  orThrow,
  Outage,
  type Session,
  type SessionKey,
} from '#domain';
import { Commit, type Draft } from './commit';
import { InFlight } from './in-flight';
import type { Head, Log } from './log';
import type { Policies } from './policies';
import { type CountProjected, Quota } from './quota';
import type { WriteGuard } from './write-guard';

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

const CACHE_BYTES = 48 * 1024 * 1024;
const MOST_QUEUED = 1000;
const MOST_ATTEMPTS = 40;
const MOST_JITTER_MS = 25;

const newIdentity = () => ({ life: randomBytes(9).toString('base64url'), salt: randomBytes(16).toString('base64url') });

/**
 * The one way to write to a session: load its state, decide, and append one commit on condition that the subject
 * has not moved. All writes to a session thereby have one order, across services and copies, with no lock.
 */
export class SessionWriter {
  private readonly heads = new LRUCache<string, { head: Head; era: number }>({ maxSize: CACHE_BYTES });
  private readonly queues = new InFlight<string, { tail: Promise<unknown>; length: number }>();
  private readonly quota: Quota;

  constructor(
    private readonly log: Log,
    private readonly guard: WriteGuard,
    private readonly policies: Policies,
    private readonly onConflict: () => void,
    countProjected?: CountProjected,
  ) {
    this.quota = new Quota(log, countProjected);
  }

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
    if (queue.length >= MOST_QUEUED) return Promise.reject(new Outage('Too many writes are waiting for this session.'));

    const run = () => this.attempt(key, plan);
    const written = queue.length === 0 ? run() : queue.tail.then(run);
    const leave = () => --queue.length === 0 && this.queues.delete(key.sessionHash);
    queue.length += 1;
    queue.tail = written.then(leave, leave);
    this.queues.set(key.sessionHash, queue);
    return written;
  }

  private async attempt<Result>(key: SessionKey, plan: Planner<Result>): Promise<Written<Result>> {
    const { shard, stream, subject } = this.log.locate(key);
    let stale = false;

    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const { era } = this.guard;
      await this.guard.confirm(shard);
      const policy = await this.policies.of(key);
      const entry = this.heads.get(key.sessionHash);
      const cached = entry?.era === era ? entry.head : undefined;
      const before = cached && !stale ? cached : this.remember(key, await this.log.head(key, cached), era);

      const context = { nowMs: Date.now(), resetPolicy: policy.reset, names: key, newIdentity };
      const { draft, result } = await plan(before, context);
      stale = true;
      if (!draft) {
        // Only a conditional write can prove a cached state right. Anything else needs a fresh one.
        if (before === cached) continue;
        return { result, before, after: before, era };
      }

      if (!before.session) await this.quota.admit(key, policy.max_sessions_per_principal, before.position > 0);
      const commit = Commit.encode(draft, before);
      if (commit.eventCount > 0 || !before.session) await this.guard.reserve(shard, commit.bytes.length);
      if (era !== this.guard.era) continue;

      // A publish that fails may still have landed, so it is never decided again. The cached head is then merely
      // stale, which the next write's condition finds out.
      const position = await stream.publish(subject, commit.bytes, before.position);
      if (position !== null) {
        const session = commit.isTombstone ? null : draft.change.session;
        const after = { position, hash: commit.hash, snapshotPosition: commit.snapshotPosition || position, session };
        return { result, before, after: this.remember(key, after, era), era };
      }
      this.onConflict();
      if (attempt > 0) await sleep(Math.random() * Math.min(2 ** attempt, MOST_JITTER_MS));
    }
    throw new Outage('Too many writers are competing for this session. Nothing was stored.');
  }

  private remember(key: SessionKey, head: Head, era: number): Head {
    const entry = this.heads.peek(key.sessionHash);
    if (entry && entry.head.session?.profile === head.session?.profile) {
      entry.head = head;
      entry.era = era;
    } else {
      const size = 1024 + 2 * JSON.stringify(head.session).length;
      this.heads.set(key.sessionHash, { head, era }, { size });
    }
    return head;
  }
}
