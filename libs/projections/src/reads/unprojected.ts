import type { Fact, Counters } from '#domain';
import {
  type BlobName,
  BeyondMending,
  type Chain,
  Diverged,
  type DivergenceKind,
  extend,
  isBeyondMending,
  isIntact,
  repeats,
} from '#log';
import type { LogTail } from './log-tail';

export interface UnprojectedCommit {
  readonly position: number;
  readonly hash: string;
  readonly counters: Counters;
  readonly eventCount: number;
  readonly facts: readonly Fact[];
  readonly blobNames: () => readonly BlobName[];
}

export interface Unprojected {
  readonly chain: Chain;
  /** Oldest first, and without those that are recorded as removed. */
  readonly commits: readonly UnprojectedCommit[];
  /** The session was forgotten meanwhile, so the projection's rows are those of an earlier incarnation. */
  readonly startedOver: boolean;
}

/** Where the projection of a session ends. */
export interface ProjectedEnd {
  readonly chain: Chain;
  readonly checkpoint: number;
  /** Postgres is known to be an older copy, which has not been mended yet. */
  readonly missed: boolean;
  readonly divergence: DivergenceKind | null;
}

/** What the log has of the session beyond Postgres, which is usually nothing. Throws unless the two make an intact chain. */
export function readOn(tail: LogTail, { chain: projected, checkpoint, missed, divergence }: ProjectedEnd): Unprojected {
  if (isBeyondMending(divergence)) throw new BeyondMending();
  // While the log is only being filled up from Postgres, Postgres can be read.
  if (divergence && (divergence !== 'lost' || !projected.session)) throw new Diverged();
  const unprojected = fold(tail, projected, divergence ? projected.position : checkpoint);
  const { session } = unprojected.chain;
  if (!isIntact(unprojected.chain)) throw new Diverged();

  // The walk may have missed a tombstone that has been destroyed, so the log must still have the session.
  if (session && (missed || checkpoint < tail.watermark) && tail.incarnation() !== session.attributes.incarnation)
    throw new Diverged();
  return unprojected;
}

function fold(tail: LogTail, projected: Chain, afterPosition: number): Unprojected {
  // Up to there, the projection has all of the session's commits.
  let chain = { ...projected, position: Math.max(projected.position, afterPosition) };
  let commits: UnprojectedCommit[] = [];
  let [startedOver, cutShort] = [false, false];

  for (const { position, commit } of tail.after(afterPosition, projected.commit)) {
    if (commit?.isTombstone) [commits, startedOver] = [[], true];
    const isNew = commit && !commit.isTombstone && !repeats(chain, commit);
    chain = extend(chain, position, commit);
    if (commit?.isTombstone || isNew) cutShort = commit.isMidCopy;
    if (!isNew) continue;
    const { hash, counters, eventCount, facts } = commit;
    commits.push({ position, hash, counters, eventCount, facts, blobNames: () => commit.blobNames() });
  }
  // A mend is still putting back what follows.
  if (cutShort) throw new Diverged();
  const firstCommit = chain.session?.attributes.removed.firstCommit ?? 0;
  return { chain, commits: commits.filter(({ counters }) => counters.commit >= firstCommit), startedOver };
}
