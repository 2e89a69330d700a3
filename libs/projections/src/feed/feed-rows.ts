import { type Attributes, digest, type Fact, type SessionAddress } from '#domain';
import type { Commit } from '#log';
import type { FeedChangeRow } from '../schema/feed-entities';
import { tagOf } from '../tags';

/** The order within a commit. Its facts have the steps from 1 up. */
export const STEPS = { runBegan: 998, restated: 999, events: 1000, forked: 1001 } as const;

/** After a rebuild, redacted commits share the position of their session's next, so a step alone gives no order. */
export const rankOf = ({ commit, step }: FeedEntry) => commit * 10_000 + step;
export const LAST_RANK = Number.MAX_SAFE_INTEGER;

/** A row, without the place of its commit. */
export type FeedEntry = Omit<FeedChangeRow, 'tenant_hash' | 'shard' | 'position' | 'rank'>;
type Members = Pick<FeedEntry, 'kind'> & Partial<FeedEntry>;

/** What the feed calls one incarnation of a session. */
export const feedKeyOf = (sessionHash: string, { incarnation }: Attributes) => digest('feed', sessionHash, incarnation);

/**
 * What a commit gives the feed, whatever came before it, so that a rebuild arrives at the same. The commits that copy
 * a fork give rows which no reader is shown, and its last gives all of its events at once.
 */
export function entriesOf({ sessionHash }: SessionAddress, commit: Commit): FeedEntry[] {
  const { attributes, counters, facts } = commit;
  if (attributes && attributes.forkingAtMs !== null) return [];
  const entries: FeedEntry[] = [];
  const add = (step: number, members: Members | null) =>
    members &&
    entries.push({
      step,
      session_hash: sessionHash,
      commit: counters.commit,
      at: counters.atMs,
      nonce: counters.nonce,
      session: attributes && feedKeyOf(sessionHash, attributes),
      first_seq: null,
      last_seq: null,
      tags: null,
      details: null,
      ...members,
    });

  if (attributes) {
    const has = (name: Fact['fact']) => facts.some(({ fact }) => fact === name);
    const { lease } = attributes;
    facts.forEach((fact, index) => add(index + 1, membersOf(fact, attributes, commit)));
    // A prune may take the commits that said these two things, and a rebuild then has only this one.
    if (lease && (has('lease_acquired') || has('pruned')))
      add(STEPS.runBegan, { kind: 'run_began', first_seq: lease.start.seq + 1, details: { epoch: lease.epoch } });
    if (has('pruned')) add(STEPS.restated, { ...updated(attributes), last_seq: attributes.removed.throughSeq });
    if (has('fork_finished')) add(STEPS.forked, { kind: 'event', first_seq: 1, last_seq: counters.lastSeq });
  }
  if (commit.eventCount > 0)
    add(STEPS.events, {
      kind: 'event',
      first_seq: commit.firstSeq,
      last_seq: counters.lastSeq,
      tags: typeTagsOf(commit),
    });
  return entries;
}

/** A redaction leaves them as they are. */
const typeTagsOf = (commit: Commit) => [
  ...new Set(
    commit.eventSpans().flatMap((span, index, spans) => {
      const before = spans[index - 1];
      return before && commit.sameLabel(before, span) ? [] : tagOf('type', commit.label(span).type);
    }),
  ),
];

const isDescribed = ({ title, labels }: Attributes) => title !== null || Object.keys(labels).length > 0;

const updated = ({ title, labels }: Attributes): Members => ({ kind: 'updated', details: { title, labels } });

function membersOf(fact: Fact, attributes: Attributes, { firstSeq, counters }: Commit): Members | null {
  switch (fact.fact) {
    case 'created':
    case 'fork_finished':
      return isDescribed(attributes) ? updated(attributes) : null;
    case 'configured':
      return updated(attributes);
    case 'lease_ended': {
      const { epoch, holder, reason, endedAtMs } = fact.ended;
      return { kind: 'run_ended', at: endedAtMs, last_seq: firstSeq - 1, details: { epoch, holder, reason } };
    }
    case 'rolled': {
      const { generation, reason, endedAtMs } = fact.ended;
      return { kind: 'reset', at: endedAtMs, details: { generation: generation + 1, reason } };
    }
    case 'redacted':
      return { kind: 'redacted', details: { seqs: fact.seqs } };
    case 'pruned':
      return { kind: 'removed', details: { through_seq: fact.throughSeq, reason: 'outside_retention_window' } };
    case 'erased':
      return { kind: 'removed', details: { through_seq: counters.lastSeq, reason: 'erased' } };
    default:
      return null;
  }
}
