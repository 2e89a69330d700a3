import { limits } from './limits';
import type {
  Attributes,
  Cascade,
  Counters,
  EndedGeneration,
  EndedLease,
  ForkOrigin,
  Lease,
  Oldest,
  Replacement,
  Schedule,
  Session,
  SessionSettings,
  ShareLink,
} from './session';

/** Facts that change only a session's counters. They are not stored: the counters say all that they would. */
type RoutineFact =
  | { readonly fact: 'appended'; readonly count: number; readonly active: boolean; readonly nonce: number }
  | { readonly fact: 'lease_renewed'; readonly expiresAtMs: number }
  | { readonly fact: 'scheduled'; readonly schedule: Schedule };

export interface RedactedFact {
  readonly fact: 'redacted';
  /** Only events that were retained, and not redacted before. */
  readonly seqs: readonly number[];
  readonly replaced: readonly Replacement[];
}

export type Fact =
  | RoutineFact
  | { readonly fact: 'created' }
  | { readonly fact: 'reopened' }
  | { readonly fact: 'history_began' }
  | { readonly fact: 'configured'; readonly settings: SessionSettings }
  | { readonly fact: 'rolled'; readonly ended: EndedGeneration; readonly keepBindings: boolean }
  | { readonly fact: 'lease_acquired'; readonly lease: Lease }
  | { readonly fact: 'stop_requested'; readonly byMs: number }
  | { readonly fact: 'lease_ended'; readonly ended: EndedLease }
  | { readonly fact: 'bindings_changed'; readonly bindings: Attributes['bindings'] }
  | { readonly fact: 'hold_changed'; readonly hold: Attributes['hold'] }
  | {
      readonly fact: 'pruned';
      readonly throughSeq: number;
      readonly firstCommit: number;
      readonly oldest: Oldest | null;
    }
  | { readonly fact: 'parent_confirmed' }
  | { readonly fact: 'fork_begun'; readonly origin: ForkOrigin; readonly atMs: number }
  | { readonly fact: 'fork_continued'; readonly atMs: number }
  | { readonly fact: 'fork_finished' }
  | { readonly fact: 'shared'; readonly link: ShareLink }
  | { readonly fact: 'unshared'; readonly ids: readonly string[] }
  | { readonly fact: 'cascade_begun'; readonly cascade: Cascade }
  | { readonly fact: 'cascade_done' }
  | RedactedFact
  | { readonly fact: 'redaction_done' }
  /** A fork has copied events that were redacted in its source. */
  | { readonly fact: 'redactions_copied'; readonly events: number }
  | { readonly fact: 'erased' }
  | { readonly fact: 'erasure_done' }
  | { readonly fact: 'forgotten' };

export function isRoutine(fact: Fact): fact is RoutineFact {
  return fact.fact === 'appended' || fact.fact === 'lease_renewed' || fact.fact === 'scheduled';
}

export const unscheduled: Schedule = { softAtMs: null, softReason: 'daily', maxAgeAtMs: null };

/** The session after a fact, which happens at `session.counters.atMs`. */
export function evolve(session: Session, fact: Fact): Session {
  const { attributes, counters } = session;
  switch (fact.fact) {
    case 'created':
    case 'forgotten':
      return session;
    case 'appended':
      return amend(session, null, {
        lastSeq: counters.lastSeq + fact.count,
        nonce: fact.nonce,
        lastEventAtMs: counters.atMs,
        firstActiveAtMs: counters.firstActiveAtMs ?? (fact.active ? counters.atMs : null),
        lastActiveAtMs: fact.active ? counters.atMs : counters.lastActiveAtMs,
      });
    case 'scheduled':
      return amend(session, null, fact.schedule);
    case 'reopened':
      return amend(session, { erased: false });
    case 'history_began':
      return amend(session, {
        oldest: { atMs: counters.atMs, generation: counters.generation, generationEndMs: null },
      });
    case 'configured':
      return amend(session, fact.settings);
    case 'rolled': {
      const { generation, lastSeq, endedAtMs, reason } = fact.ended;
      return amend(
        session,
        {
          generationStart: { firstSeq: lastSeq + 1, atMs: endedAtMs, reason },
          bindings: fact.keepBindings ? attributes.bindings : {},
          oldest: attributes.oldest && archived(attributes.oldest, counters),
        },
        { generation: generation + 1, firstActiveAtMs: null, lastActiveAtMs: null, ...unscheduled },
      );
    }
    case 'lease_acquired':
      return amend(
        session,
        { lease: fact.lease, leaseEpoch: fact.lease.epoch },
        { leaseExpiresAtMs: counters.atMs + fact.lease.ttlMs },
      );
    case 'lease_renewed':
      return amend(session, null, { leaseExpiresAtMs: fact.expiresAtMs });
    case 'stop_requested':
      return amend(
        session,
        { lease: attributes.lease && { ...attributes.lease, stopByMs: fact.byMs } },
        { leaseExpiresAtMs: Math.min(counters.leaseExpiresAtMs ?? 0, fact.byMs) },
      );
    case 'lease_ended': {
      const { epoch, reason } = fact.ended;
      const endedLeases = [...attributes.endedLeases, { epoch, reason }].slice(-limits.rememberedLeases);
      return amend(session, { lease: null, endedLeases }, { leaseExpiresAtMs: null });
    }
    case 'bindings_changed':
      return amend(session, { bindings: fact.bindings });
    case 'hold_changed':
      return amend(session, { hold: fact.hold });
    case 'pruned':
      return amend(session, {
        removed: removedThrough(session, fact.throughSeq, fact.firstCommit),
        oldest:
          fact.oldest && fact.oldest.generation < counters.generation ? archived(fact.oldest, counters) : fact.oldest,
      });
    case 'parent_confirmed':
      return amend(session, { parent: attributes.parent && { ...attributes.parent, confirmed: true } });
    case 'fork_begun':
      return amend(session, { fork: fact.origin, createdAtMs: fact.atMs, forkingAtMs: fact.atMs });
    case 'fork_continued':
      return amend(session, { forkingAtMs: fact.atMs });
    case 'fork_finished':
      return amend(session, { forkingAtMs: null }, { firstActiveAtMs: counters.atMs, lastActiveAtMs: counters.atMs });
    case 'shared':
      return amend(session, { shareLinks: [...attributes.shareLinks, fact.link] });
    case 'unshared':
      return amend(session, { shareLinks: attributes.shareLinks.filter(({ id }) => !fact.ids.includes(id)) });
    case 'cascade_begun':
      return amend(session, { cascade: fact.cascade });
    case 'cascade_done':
      return amend(session, { cascade: null });
    case 'redacted': {
      const events = (attributes.redaction?.events ?? 0) + fact.seqs.length;
      return amend(session, { redaction: { events, commit: counters.commit, atMs: counters.atMs, done: false } });
    }
    case 'redactions_copied': {
      const events = (attributes.redaction?.events ?? 0) + fact.events;
      return amend(session, { redaction: { events, commit: counters.commit, atMs: counters.atMs, done: true } });
    }
    case 'redaction_done':
      return amend(session, { redaction: attributes.redaction && { ...attributes.redaction, done: true } });
    case 'erased':
      return amend(session, {
        title: null,
        labels: {},
        fork: null,
        shareLinks: [],
        erased: true,
        oldest: null,
        erasure: { commit: counters.commit, done: false },
        removed: { ...removedThrough(session, counters.lastSeq, counters.commit), erasedThroughSeq: counters.lastSeq },
      });
    case 'erasure_done':
      return amend(session, { erasure: attributes.erasure && { ...attributes.erasure, done: true } });
  }
}

function archived(oldest: Oldest, counters: Counters): Oldest {
  return { ...oldest, generationEndMs: oldest.generationEndMs ?? counters.lastEventAtMs };
}

function removedThrough({ attributes: { removed }, counters }: Session, throughSeq: number, firstCommit: number) {
  const atMs = throughSeq > removed.throughSeq ? counters.atMs : removed.atMs;
  return { ...removed, throughSeq, firstCommit, atMs };
}

function amend(session: Session, attributes: Partial<Attributes> | null, counters?: Partial<Counters>): Session {
  return {
    attributes: attributes ? { ...session.attributes, ...attributes } : session.attributes,
    counters: counters ? { ...session.counters, ...counters } : session.counters,
  };
}
