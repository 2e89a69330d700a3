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
  return (commit.counters.commit === chain.commit + 1 && commit.previousHash === chain.hash) || replaces(chain, commit);
}

/** A renewal takes the place of the renewal before it, so that a lease adds one commit however long it is held. */
export function replaces({ session }: Pick<Chain, 'session'>, { counters }: Pick<Commit, 'counters'>): boolean {
  const last = session?.counters;
  if (!last?.renewalOnly || !counters.renewalOnly) return false;
  return last.commit === counters.commit && last.nonce === counters.nonce && last.atMs <= counters.atMs;
}

/** A mend has put a commit back into the log that the chain has had already. */
export function repeats(chain: Chain, commit: Commit): boolean {
  const incarnation = chain.session?.attributes.incarnation;
  if (!commit.isCopy || replaces(chain, commit)) return false;
  return commit.counters.commit <= chain.commit && (commit.attributes?.incarnation ?? incarnation) === incarnation;
}

/** `commit` is null for a message that cannot be decoded. Only a tombstone starts a chain anew. */
export function extend(chain: Chain, position: number, commit: Commit | null): Chain {
  if (commit?.isTombstone) return emptyChain(position);
  if (commit && repeats(chain, commit)) return { ...chain, position };
  if (!commit || (commit.counters.commit <= chain.commit && !replaces(chain, commit))) {
    return { ...chain, position, session: null, brokenThrough: chain.commit + 1 };
  }

  const linked = follows(chain, commit);
  const { counters } = commit;
  const attributes = commit.attributes ?? (linked ? chain.session?.attributes : null);
  return {
    position,
    hash: commit.hash,
    commit: counters.commit,
    session: attributes ? { attributes, counters } : null,
    brokenThrough: linked ? chain.brokenThrough : Math.max(1, counters.commit - 1),
  };
}

/**
 * Whether every commit that should be there is. A break is harmless once a prune or an erasure has recorded that
 * all before it is gone, which is how a rebuild finds most pruned sessions.
 */
export function isIntact({ session, commit, brokenThrough }: Chain): boolean {
  return session ? brokenThrough < session.attributes.removed.firstCommit : commit === 0 && brokenThrough === 0;
}
