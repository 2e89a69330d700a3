import type { Profile, SessionAddress } from '#domain';
import { type Chain, Commit, emptyChain, extend, isWhole, type Log, startsOver } from '#log';

/** Where each commit lies, by its hash. */
export type Placements = Map<string, { readonly commit: number; readonly position: number }>;

/** What the log has of one session, without the events. */
export interface LoggedSession {
  readonly chain: Chain;
  /** Since the session last started over. */
  readonly commits: Placements;
  /** The latest that could be read, even if the chain broke after it. */
  readonly profile: Profile | null;
  readonly lastAtMs: number;
  readonly snapshotPosition: number;
  readonly undecodable: readonly number[];
}

/** `end` is where the log ended a moment ago. A busy session's subject would never end by itself. */
export async function readLogged(log: Log, address: SessionAddress, end: number): Promise<LoggedSession> {
  const { stream, subject } = log.locate(address);
  const commits: Placements = new Map();
  const undecodable: number[] = [];
  let chain = emptyChain();
  let profile: Profile | null = null;
  let [lastAtMs, snapshotPosition] = [0, 0];
  let laterEnd: number | undefined;

  for await (const { position, bytes } of stream.walk(subject, 0)) {
    const commit = Commit.tryDecode(bytes);
    if (!commit) {
      undecodable.push(position);
    } else {
      if (startsOver(chain, commit)) {
        commits.clear();
        profile = null;
      }
      if (!commit.isTombstone) commits.set(commit.hash, { commit: commit.progress.commit, position });
      if (commit.profile) [profile, snapshotPosition] = [commit.profile, position];
      lastAtMs = commit.progress.atMs;
    }
    chain = extend(chain, position, commit);
    // A break may be the work of a prune that overtook this walk. Its record then lies a little further on.
    if (position > end && (isWhole(chain) || position > (laterEnd ??= await stream.lastPosition()))) break;
  }
  return { chain, commits, profile, lastAtMs, snapshotPosition, undecodable };
}
