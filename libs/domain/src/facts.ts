import { limits } from './limits';
import type {
  EndedGeneration,
  EndedLease,
  Lease,
  Oldest,
  Profile,
  Progress,
  Schedule,
  Session,
  Settings,
} from './session';

/** Facts that change only a session's progress. They are not stored: the progress says all that they would. */
type RoutineFact =
  | { readonly fact: 'appended'; readonly count: number; readonly active: boolean; readonly mark: number }
  | { readonly fact: 'lease_renewed'; readonly expiresAtMs: number }
  | { readonly fact: 'scheduled'; readonly schedule: Schedule };

export type Fact =
  | RoutineFact
  | { readonly fact: 'created' }
  | { readonly fact: 'reopened' }
  | { readonly fact: 'history_began' }
  | { readonly fact: 'configured'; readonly settings: Settings }
  | { readonly fact: 'rolled'; readonly ended: EndedGeneration; readonly keepBindings: boolean }
  | { readonly fact: 'lease_acquired'; readonly lease: Lease }
  | { readonly fact: 'lease_ended'; readonly ended: EndedLease }
  | { readonly fact: 'bindings_changed'; readonly bindings: Profile['bindings'] }
  | { readonly fact: 'hold_changed'; readonly hold: Profile['hold'] }
  | {
      readonly fact: 'pruned';
      readonly throughSeq: number;
      readonly firstCommit: number;
      readonly oldest: Oldest | null;
    }
  | { readonly fact: 'erased' }
  | { readonly fact: 'erasure_done' }
  | { readonly fact: 'forgotten' };

export function isRoutine(fact: Fact): fact is RoutineFact {
  return fact.fact === 'appended' || fact.fact === 'lease_renewed' || fact.fact === 'scheduled';
}

export const unscheduled: Schedule = { softAtMs: null, softReason: 'daily', maxAgeAtMs: null };

/** The session after a fact, which happens at `session.progress.atMs`. */
export function evolve(session: Session, fact: Fact): Session {
  const { profile, progress } = session;
  switch (fact.fact) {
    case 'created':
    case 'forgotten':
      return session;
    case 'appended':
      return amend(session, null, {
        lastSeq: progress.lastSeq + fact.count,
        mark: fact.mark,
        lastEventAtMs: progress.atMs,
        firstActiveAtMs: progress.firstActiveAtMs ?? (fact.active ? progress.atMs : null),
        lastActiveAtMs: fact.active ? progress.atMs : progress.lastActiveAtMs,
      });
    case 'scheduled':
      return amend(session, null, fact.schedule);
    case 'reopened':
      return amend(session, { vacant: false });
    case 'history_began':
      return amend(session, {
        oldest: { atMs: progress.atMs, generation: progress.generation, generationEndMs: null },
      });
    case 'configured':
      return amend(session, fact.settings);
    case 'rolled': {
      const { generation, lastSeq, endedAtMs, reason } = fact.ended;
      return amend(
        session,
        {
          generationStart: { firstSeq: lastSeq + 1, atMs: endedAtMs, reason },
          bindings: fact.keepBindings ? profile.bindings : {},
          oldest: profile.oldest && archived(profile.oldest, progress),
        },
        { generation: generation + 1, firstActiveAtMs: null, lastActiveAtMs: null, ...unscheduled },
      );
    }
    case 'lease_acquired':
      return amend(
        session,
        { lease: fact.lease, leaseEpoch: fact.lease.epoch },
        { leaseExpiresAtMs: progress.atMs + fact.lease.ttlMs },
      );
    case 'lease_renewed':
      return amend(session, null, { leaseExpiresAtMs: fact.expiresAtMs });
    case 'lease_ended': {
      const { epoch, reason } = fact.ended;
      const endedLeases = [...profile.endedLeases, { epoch, reason }].slice(-limits.rememberedLeases);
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
          fact.oldest && fact.oldest.generation < progress.generation ? archived(fact.oldest, progress) : fact.oldest,
      });
    case 'erased':
      return amend(session, {
        labels: {},
        vacant: true,
        oldest: null,
        erasure: { commit: progress.commit, done: false },
        removed: { ...removedThrough(session, progress.lastSeq, progress.commit), erasedThroughSeq: progress.lastSeq },
      });
    case 'erasure_done':
      return amend(session, { erasure: profile.erasure && { ...profile.erasure, done: true } });
  }
}

function archived(oldest: Oldest, progress: Progress): Oldest {
  return { ...oldest, generationEndMs: oldest.generationEndMs ?? progress.lastEventAtMs };
}

function removedThrough({ profile: { removed }, progress }: Session, throughSeq: number, firstCommit: number) {
  const atMs = throughSeq > removed.throughSeq ? progress.atMs : removed.atMs;
  return { ...removed, throughSeq, firstCommit, atMs };
}

function amend(session: Session, profile: Partial<Profile> | null, progress?: Partial<Progress>): Session {
  return {
    profile: profile ? { ...session.profile, ...profile } : session.profile,
    progress: progress ? { ...session.progress, ...progress } : session.progress,
  };
}
