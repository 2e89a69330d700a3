import { type Attributes, isRedacted, type RedactedFact } from '#domain';
import type { Commit, DivergenceKind } from '#log';

/** A commit where one of the two copies has it, without its events. */
export interface Placed {
  readonly position: number;
  readonly hash: string;
  readonly previousHash: string;
  readonly commit: number;
  readonly lastSeq: number;
  readonly bytes: number;
  /** Present for a snapshot. */
  readonly attributes: Attributes | null;
  /** That of the last snapshot that it follows. Null if there is none. */
  readonly incarnation: string | null;
  /** A later renewal may have replaced it, and then it is of no history. */
  readonly renewalOnly: boolean;
  readonly isCopy: boolean;
  readonly isMidCopy: boolean;
  readonly snapshotPosition: number;
  /** Null unless it is a stand-in. */
  readonly seal: string | null;
  /** It is a stand-in from their own stream, and so has no position of its own. */
  readonly fillsHole?: true;
  readonly redaction: RedactedFact | undefined;
}

export function place(commit: Commit, position: number, before: Placed | undefined): Placed {
  const { hash, previousHash, attributes, counters, isCopy, isMidCopy, snapshotPosition } = commit;
  const { lastSeq, renewalOnly = false } = counters;
  const goesOn = before && (before.commit < counters.commit || (renewalOnly && before.commit === counters.commit));
  const incarnation = attributes?.incarnation ?? (goesOn ? before.incarnation : null);
  return {
    position,
    hash,
    previousHash,
    commit: counters.commit,
    lastSeq,
    bytes: commit.bytes.length,
    attributes,
    incarnation,
    renewalOnly,
    isCopy,
    isMidCopy,
    snapshotPosition,
    seal: commit.seal,
    redaction: commit.facts.find(isRedacted),
  };
}

/** What the log has of one session. */
export interface LoggedSession {
  /** In the log's order, without tombstones. */
  readonly commits: readonly Placed[];
  readonly undecodable: readonly { readonly position: number; readonly laterFormat: number | null }[];
  /** The positions of its last tombstone and of its last message, or 0. */
  readonly tombstone: number;
  readonly end: number;
  /**
   * A later message fails NATS's own checksum. NATS passes over such a one, and if it is a subject's last, answers
   * and checks conditions as if the subject were empty.
   */
  readonly endsInRot: boolean;
}

/** What Postgres has of one session, at one moment. */
export interface StoredSession {
  readonly checkpoint: number;
  readonly divergence: DivergenceKind | null;
  readonly row: { readonly commit: number; readonly intact: boolean; readonly attributes: Attributes | null } | null;
  /** In order, and only those whose bytes match their hash. */
  readonly commits: readonly Placed[];
  /** The first thing in the tables that those bytes do not bear out. */
  readonly edit: string | undefined;
  readonly hasDeletion: boolean;
  /** Where its last tombstone was, for as long as the deletion of that is on record. Else 0. */
  readonly forgottenAt: number;
  /** The two records that let one copy overrule the other. See `CheckpointRow`. */
  readonly logKeptThrough: number | null;
  readonly missedThrough: number;
}
