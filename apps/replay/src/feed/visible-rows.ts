import { cutoffMs, type RetentionWindow, type Session } from '#domain';
import { feedKeyOf, type FeedRow, type FeedSession, STEPS, type WantedEvents } from '#projections';

// The feed's rows may lag, so what a reader is shown of them is decided by the session's state.

/** Whether a read would show what this row speaks of. For events, `wantedEvents` narrows that. */
export function isShown(row: FeedRow, { attributes }: Session, { forgottenAt }: FeedSession): boolean {
  const ofAnother = row.session !== null && row.session !== feedKeyOf(row.session_hash, attributes);
  if (ofAnother || row.position < forgottenAt) return false;
  const { removed, erasure, fork } = attributes;
  switch (row.kind) {
    case 'removed':
    case 'redacted':
      return true;
    case 'updated':
      return row.commit > (erasure?.commit ?? 0);
    case 'event': {
      // The commit that finishes a fork gives all of its events.
      const copied = fork && row.step === STEPS.events ? fork.throughSeq - fork.fromSeq + 1 : 0;
      return (row.last_seq ?? 0) > Math.max(removed.throughSeq, copied);
    }
    default:
      return row.commit >= removed.firstCommit;
  }
}

/** The events of a row that are not removed, after `passedSeq`. */
export function wantedEvents(
  row: FeedRow,
  { attributes }: Session,
  { passedSeq, limit, window, nowMs }: { passedSeq: number; limit: number; window: RetentionWindow; nowMs: number },
): WantedEvents {
  return {
    session_hash: row.session_hash,
    from_seq: Math.max(row.first_seq ?? 1, attributes.removed.throughSeq + 1, passedSeq + 1),
    to_seq: row.last_seq ?? 0,
    most_commits: row.step === STEPS.forked ? limit : 1,
    cutoff: attributes.hold ? 0 : (cutoffMs(window, nowMs) ?? 0),
  };
}
