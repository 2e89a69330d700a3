import {
  cutoffMs,
  elapse,
  type EndedGeneration,
  type EndedLease,
  endOfExcerpt,
  type EventRange,
  type Excerpt,
  expiry,
  type Fact,
  isRedacted,
  isRefusal,
  type PruneBoundary,
  type Refusal,
  type RetentionWindow,
  type Session,
  type SessionKey,
  unchanged,
} from '#domain';
import { type Chain, Commit, Diverged } from '#log';
import type { LogTail } from './log-tail';
import type { CommitQuery, EventCommit, ProjectedHistory } from './projected-history';
import type { Unprojected, UnprojectedCommit } from './unprojected';

const firstSeqOf = ({ counters, eventCount }: UnprojectedCommit) => counters.lastSeq - eventCount + 1;

function decoded(bytes: Buffer): Commit {
  const commit = Commit.tryDecode(bytes);
  if (!commit) throw new Diverged();
  return commit;
}

/** One session at one moment: what is projected, what the log has beyond that, and what time has done since. */
export class History {
  /** As a reader must see it: a deadline that has passed has taken effect. */
  readonly session: Session;
  readonly chain: Chain;
  private readonly recent: readonly UnprojectedCommit[];
  private readonly recentFacts: readonly Fact[];
  /** Neither the rows nor the log's messages show these yet. */
  private readonly recentlyRedacted: ReadonlySet<number>;
  /** Later events are only in the log. */
  private readonly projectedThroughSeq: number;

  constructor(
    private readonly tail: LogTail,
    readonly key: SessionKey,
    private readonly stored: Session,
    private readonly projected: ProjectedHistory | null,
    unprojected: Unprojected,
    readonly nowMs: number,
  ) {
    const elapsed = elapse(unchanged(stored), Math.max(nowMs, stored.counters.atMs));
    this.session = elapsed.session;
    this.chain = unprojected.chain;
    this.recent = unprojected.commits;
    this.recentFacts = [...this.recent.flatMap(({ facts }) => facts), ...elapsed.facts];
    this.recentlyRedacted = new Set(this.recentFacts.filter(isRedacted).flatMap(({ seqs }) => seqs));
    const [first] = this.recent;
    this.projectedThroughSeq = first ? firstSeqOf(first) - 1 : stored.counters.lastSeq;
  }

  /** The next commits that may hold events of the query, in its order. Empty when there are no more. */
  async commits(query: CommitQuery): Promise<Commit[]> {
    const sources = [() => this.projectedCommits(query), () => this.recentCommits(query)];
    for (const source of query.order === 'asc' ? sources : sources.reverse()) {
      const commits = await source();
      if (commits.length === 0) continue;
      return this.recentlyRedacted.size > 0 ? commits.map((each) => each.redacted(this.recentlyRedacted)) : commits;
    }
    return [];
  }

  /** The nonce of the commit that holds event `seq`, or null if there is no such event any more. */
  async nonceAt(seq: number): Promise<number | null> {
    const { attributes, counters } = this.session;
    if (seq === counters.lastSeq) return counters.nonce;
    if (seq <= attributes.removed.throughSeq || seq > counters.lastSeq) return null;
    if (seq === this.projected?.place?.seq) return this.projected.place.nonce;
    return (await this.firstEventCommit(seq)).nonce;
  }

  /** When an event that is not removed was stored. */
  async timeOf(seq: number): Promise<number> {
    return (await this.firstEventCommit(seq)).atMs;
  }

  /** The last event that is removed, or hidden by the window. */
  async goneThroughSeq(window: RetentionWindow): Promise<number> {
    const expired = expiry(this.session, window, this.nowMs);
    if (expired === 'none') return this.session.attributes.removed.throughSeq;
    return expired === 'all' ? this.session.counters.lastSeq : (await this.firstKept(window)).firstSeq - 1;
  }

  /** What a fork or a share would take, if it ended with this event. By default that is the last. */
  async excerpt(window: RetentionWindow, throughSeq?: number): Promise<Excerpt | Refusal> {
    const goneThroughSeq = await this.goneThroughSeq(window);
    const end = endOfExcerpt(this.session, goneThroughSeq, throughSeq);
    if (isRefusal(end)) return end;
    const { generation, nonce } = await this.firstEventCommit(end.seq);
    const fromSeq = (await this.firstSeqOf(generation)) ?? 1;
    return {
      generation,
      fromSeq,
      keptFromSeq: Math.max(fromSeq, goneThroughSeq + 1),
      through: { seq: end.seq, nonce },
    };
  }

  async pruneBoundary(window: RetentionWindow): Promise<PruneBoundary | null> {
    const expired = expiry(this.session, window, this.nowMs);
    if (expired !== 'some') return expired === 'all' ? { seen: this.stored, kept: null } : null;

    const { firstSeq, atMs, generation, commit } = await this.firstKept(window);
    const [ended] = generation < this.stored.counters.generation ? await this.generations(generation - 1, 1) : [];
    const generationEndMs = ended ? (await this.firstEventCommit(ended.lastSeq)).atMs : null;
    // Resets and leases from inside the window stay, though they come before the first event that does.
    const sinceMs = Math.min(atMs, cutoffMs(window, this.nowMs) ?? 0);
    const firstCommit = (await this.projected?.firstCommitAfter(firstSeq - 1, sinceMs)) ?? commit;
    return { seen: this.stored, kept: { seq: firstSeq, firstCommit, atMs, generation, generationEndMs } };
  }

  /** Ended generations, oldest first. */
  async generations(after: number, limit: number): Promise<EndedGeneration[]> {
    const recent = this.recentFacts.flatMap((fact) =>
      fact.fact === 'rolled' && fact.ended.generation > after ? fact.ended : [],
    );
    return [...((await this.projected?.generations(after, limit)) ?? []), ...recent].slice(0, limit);
  }

  /** Ended leases, newest first. */
  async leases(before: number, limit: number): Promise<EndedLease[]> {
    const recent = this.recentFacts.flatMap((fact) =>
      fact.fact === 'lease_ended' && fact.ended.epoch < before ? fact.ended : [],
    );
    return [...recent.reverse(), ...((await this.projected?.leases(before, limit)) ?? [])].slice(0, limit);
  }

  /** The redactions that were recorded after this commit, oldest first. */
  async redactions(afterCommit: number, limit: number): Promise<{ commit: number; seqs: readonly number[] }[]> {
    if ((this.session.attributes.redaction?.commit ?? 0) <= afterCommit) return [];
    const projected = ((await this.projected?.redactions(afterCommit, limit)) ?? []).map(decoded);
    return [...projected, ...this.recent]
      .flatMap(({ counters: { commit }, facts }) => facts.filter(isRedacted).map(({ seqs }) => ({ commit, seqs })))
      .filter(({ commit }) => commit > afterCommit)
      .slice(0, limit);
  }

  /** Of the blobs that these events name, the first in the order of their ids, from `fromId` on. */
  async firstBlob(fromId: string, { fromSeq, toSeq }: EventRange): Promise<string | undefined> {
    let first = await this.projected?.firstBlob(fromId, { fromSeq, toSeq }, [...this.recentlyRedacted]);
    if (first === fromId) return first;
    for (const { id, seq } of this.recent.flatMap(({ blobNames }) => blobNames())) {
      const counts = seq >= fromSeq && seq <= toSeq && !this.recentlyRedacted.has(seq);
      if (counts && id >= fromId && (first === undefined || id < first)) first = id;
    }
    return first;
  }

  /** Where a generation starts. Null if the record of that was removed, and all its events with it. */
  async firstSeqOf(generation: number): Promise<number | null> {
    if (generation === 1) return 1;
    if (generation === this.session.counters.generation) return this.session.attributes.generationStart.firstSeq;
    const [ended] = await this.generations(generation - 1, 1);
    return ended?.generation === generation ? ended.firstSeq : null;
  }

  private async firstKept(window: RetentionWindow): Promise<EventCommit> {
    const fromSeq = this.session.attributes.removed.throughSeq + 1;
    const first = await this.firstEventCommit(fromSeq, cutoffMs(window, this.nowMs) ?? 0);
    if (window.unit === 'event') return first;
    return this.firstEventCommit(Math.max(fromSeq, (await this.firstSeqOf(first.generation)) ?? 0));
  }

  /** The session's state says that there is one, so to find none is damage. */
  private async firstEventCommit(fromSeq: number, sinceMs = 0): Promise<EventCommit> {
    const projected = fromSeq <= this.projectedThroughSeq && (await this.projected?.firstEventCommit(fromSeq, sinceMs));
    if (projected) return projected;
    const recent = this.recent.find(
      ({ eventCount, counters }) => eventCount > 0 && counters.lastSeq >= fromSeq && counters.atMs >= sinceMs,
    );
    if (!recent) throw new Diverged();
    return { ...recent.counters, firstSeq: firstSeqOf(recent) };
  }

  private async projectedCommits(query: CommitQuery): Promise<Commit[]> {
    const toSeq = Math.min(query.toSeq, this.projectedThroughSeq);
    if (!this.projected || query.fromSeq > toSeq) return [];
    const commits = (await this.projected.commits({ ...query, toSeq })).map(decoded);
    return commits.filter(({ firstSeq, counters }) => firstSeq <= toSeq && counters.lastSeq >= query.fromSeq);
  }

  private recentCommits({ fromSeq, toSeq, order, bytes }: CommitQuery): Commit[] {
    const wanted = this.recent.filter(
      (each) => each.eventCount > 0 && each.counters.lastSeq >= fromSeq && firstSeqOf(each) <= toSeq,
    );
    return this.tail.withEvents(order === 'asc' ? wanted : wanted.reverse(), bytes);
  }
}
