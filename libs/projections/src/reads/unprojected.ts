import { type Fact, Outage, type Progress, type SessionKey } from '#domain';
import {
  BeyondMending,
  type Chain,
  Commit,
  Diverged,
  type DivergenceKind,
  extend,
  isBeyondMending,
  isWhole,
  type Log,
  type RemovalMarks,
  repeats,
} from '#log';

const MOST_COMMITS = 50_000;
const MOST_KEPT_BYTES = 16 * 1024 * 1024;

export interface UnprojectedCommit {
  readonly position: number;
  readonly progress: Progress;
  readonly eventCount: number;
  readonly facts: readonly Fact[];
  /** Null once too many bytes are held. It is fetched again if a page needs it. */
  readonly commit: Commit | null;
}

export interface Unprojected {
  readonly chain: Chain;
  /** Oldest first, and without those that are recorded as removed. */
  readonly commits: readonly UnprojectedCommit[];
  /** The session was forgotten meanwhile, so the projection's rows are those of an earlier life. */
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

/** What the log has of the session beyond Postgres, which is usually nothing. Throws unless the two make a whole. */
export async function readOn(
  log: Log,
  marks: RemovalMarks,
  key: SessionKey,
  { chain: projected, checkpoint, missed, divergence }: ProjectedEnd,
): Promise<Unprojected> {
  if (isBeyondMending(divergence)) throw new BeyondMending();
  // While the log is only being filled up from Postgres, Postgres can be read.
  if (divergence && (divergence !== 'lost' || !projected.session)) throw new Diverged();
  const unprojected = await walk(log, key, projected, divergence ? projected.position : checkpoint);
  const { session } = unprojected.chain;
  if (!isWhole(unprojected.chain)) throw new Diverged();

  // The walk may have missed a tombstone that has been destroyed, so the log must still have the session.
  if (session && (missed || checkpoint < (await marks.recent(log.shardOf(key))))) {
    if ((await log.head(key)).session?.profile.life !== session.profile.life) throw new Diverged();
  }
  return unprojected;
}

async function walk(log: Log, key: SessionKey, projected: Chain, afterPosition: number): Promise<Unprojected> {
  // Up to there, the projection has all of the session's commits.
  let chain = { ...projected, position: Math.max(projected.position, afterPosition) };
  let commits: UnprojectedCommit[] = [];
  let [startedOver, cutShort] = [false, false];
  let [walked, bytes] = [0, 0];

  for await (const message of log.walk(key, afterPosition)) {
    if (++walked > MOST_COMMITS) throw new Outage('The projection is too far behind this session. Try again shortly.');
    const { position } = message;
    const commit = Commit.tryDecode(message.bytes);
    if (commit?.isTombstone) [commits, startedOver] = [[], true];
    const isNew = commit && !commit.isTombstone && !repeats(chain, commit);
    chain = extend(chain, position, commit);
    if (commit?.isTombstone || isNew) cutShort = commit.isMidCopy;
    if (!isNew) continue;

    bytes += message.bytes.length;
    const { progress, eventCount, facts } = commit;
    commits.push({ position, progress, eventCount, facts, commit: bytes <= MOST_KEPT_BYTES ? commit : null });
  }
  // A mend is still putting back what follows.
  if (cutShort) throw new Diverged();
  const firstCommit = chain.session?.profile.removed.firstCommit ?? 0;
  return { chain, commits: commits.filter(({ progress }) => progress.commit >= firstCommit), startedOver };
}
