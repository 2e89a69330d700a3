import { timeOf } from '#contracts';
import { type Attributes, digest } from '#domain';
import type { Commit, EventSpan } from '#log';
import { feedKeyOf, type FeedRow } from '#projections';
import { assemble, rendererOf } from '#wire';

// An id has nothing of the log's positions in it, since a mend gives commits new ones. Its end tells it from another
// change that had the same numbers before a restore.

const bytesOf = (change: object) => Buffer.from(JSON.stringify(change));

export function renderForgetting({ kind, at, session }: FeedRow): Buffer {
  return bytesOf({ id: `${session}.forgotten`, kind, at: timeOf(at), session });
}

/** A change that is neither an event nor a forgetting. */
export function renderChange(row: FeedRow, attributes: Attributes): Buffer {
  const { kind, commit, step, details, first_seq, last_seq } = row;
  const { principal, ref } = attributes;
  const session = feedKeyOf(row.session_hash, attributes);
  const appended = first_seq !== null && last_seq !== null && first_seq <= last_seq;
  const run = { ...details, ...(appended ? { first_seq, last_seq } : { first_seq: null, last_seq: null }) };
  const members = kind === 'run_ended' ? { run } : details;
  const id = `${session}.${commit}.${step}.${digest(`${row.at} ${row.nonce}`).slice(0, 8)}`;
  return bytesOf({ id, kind, at: timeOf(row.at), session, principal, ref, ...members });
}

/** For the events of one commit, which keep their stored bytes. */
export function eventRenderer({ session_hash }: FeedRow, attributes: Attributes, commit: Commit) {
  const { principal, ref, incarnation } = attributes;
  const session = feedKeyOf(session_hash, attributes);
  const shared = JSON.stringify({ kind: 'event', at: timeOf(commit.counters.atMs), session, principal, ref });
  const render = rendererOf(session_hash, incarnation, commit);
  const nonce = commit.counters.nonce.toString(36);
  return (seq: number, span: EventSpan) =>
    assemble([`{"id":"${session}.${seq}.${nonce}",${shared.slice(1, -1)},"event":`, render(seq, span), '}']);
}
