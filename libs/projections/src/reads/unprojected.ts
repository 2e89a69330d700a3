import { type Fact, Outage, type Progress, type SessionKey } from '#domain';
import { type Chain, Commit, extend, type Log, startsOver } from '#log';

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

/** Walks the session's subject from where the projection ends. Usually there is nothing. */
export async function readUnprojected(
  log: Log,
  key: SessionKey,
  projected: Chain,
  afterPosition: number,
): Promise<Unprojected> {
  // Up to there, the projection has all of the session's commits.
  let chain = { ...projected, position: Math.max(projected.position, afterPosition) };
  let commits: UnprojectedCommit[] = [];
  let startedOver = false;
  let [walked, bytes] = [0, 0];

  for await (const message of log.walk(key, afterPosition)) {
    if (++walked > MOST_COMMITS) throw new Outage('The projection is too far behind this session. Try again shortly.');
    const { position } = message;
    const commit = Commit.tryDecode(message.bytes);
    if (commit && startsOver(chain, commit)) [commits, startedOver] = [[], true];
    chain = extend(chain, position, commit);
    if (!commit || commit.isTombstone) continue;

    bytes += message.bytes.length;
    const { progress, eventCount, facts } = commit;
    commits.push({ position, progress, eventCount, facts, commit: bytes <= MOST_KEPT_BYTES ? commit : null });
  }
  const firstCommit = chain.session?.profile.removed.firstCommit ?? 0;
  return { chain, commits: commits.filter(({ progress }) => progress.commit >= firstCommit), startedOver };
}
