import type { Session } from '#domain';
import { type Commit, NO_HASH } from './commit';

/** A session's commits, folded in order. The projector, readers and live tails all fold with `extend`. */
export interface Chain {
  readonly position: number;
  readonly hash: string;
  /** The last commit's number, or 0 while there is no session. */
  readonly commit: number;
  /** Null also from a break until the next snapshot. */
  readonly session: Session | null;
  /** The last commit that is missing, undecodable or not linked to its successor. 0 if there is none. */
  readonly brokenThrough: number;
}

export function emptyChain(position = 0): Chain {
  return { position, hash: NO_HASH, commit: 0, session: null, brokenThrough: 0 };
}

export function follows(chain: Chain, commit: Commit): boolean {
  return commit.progress.commit === chain.commit + 1 && commit.previousHash === chain.hash;
}

/** True when nothing before this commit belongs to the session any more. */
export function startsOver(chain: Chain, commit: Commit): boolean {
  return commit.isTombstone || commit.progress.commit <= chain.commit;
}

/** `commit` is null for a message that cannot be decoded. */
export function extend(chain: Chain, position: number, commit: Commit | null): Chain {
  if (!commit) return { ...chain, position, session: null, brokenThrough: chain.commit + 1 };
  if (commit.isTombstone) return emptyChain(position);

  const before = startsOver(chain, commit) ? emptyChain() : chain;
  const linked = follows(before, commit);
  const { progress } = commit;
  const profile = commit.profile ?? (linked ? before.session?.profile : null);
  return {
    position,
    hash: commit.hash,
    commit: progress.commit,
    session: profile ? { profile, progress } : null,
    brokenThrough: linked ? before.brokenThrough : Math.max(1, progress.commit - 1),
  };
}

/**
 * Whether every commit that should be there is. A break is harmless once a prune or an erasure has recorded that
 * all before it is gone, which is how a rebuild finds most pruned sessions.
 */
export function isWhole({ session, commit, brokenThrough }: Chain): boolean {
  return session ? brokenThrough < session.profile.removed.firstCommit : commit === 0 && brokenThrough === 0;
}
