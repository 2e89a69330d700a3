import {
  cutoffMs,
  elapse,
  type EndedGeneration,
  type EndedLease,
  expiry,
  type Fact,
  type PruneBoundary,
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

/** One session at one moment: what is projected, what the log has beyond that, and what time has done since. */
export class History {
  /** As a reader must see it: a deadline that has passed has taken effect. */
  readonly session: Session;
  readonly chain: Chain;
  private readonly recent: readonly UnprojectedCommit[];
  private readonly recentFacts: readonly Fact[];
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
    const [first] = this.recent;
    this.projectedThroughSeq = first ? firstSeqOf(first) - 1 : stored.counters.lastSeq;
  }

  /** The next commits that may hold events of the query, in its order. Empty when there are no more. */
  async commits(query: CommitQuery): Promise<Commit[]> {
    const sources = [() => this.projectedCommits(query), () => this.recentCommits(query)];
    for (const source of query.order === 'asc' ? sources : sources.reverse()) {
      const commits = await source();
      if (commits.length > 0) return commits;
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

  /** The last event that is removed, or hidden by the window. */
  async goneThroughSeq(window: RetentionWindow): Promise<number> {
    const expired = expiry(this.session, window, this.nowMs);
    if (expired === 'none') return this.session.attributes.removed.throughSeq;
    return expired === 'all' ? this.session.counters.lastSeq : (await this.firstKept(window)).firstSeq - 1;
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
    return (await this.projected.commits({ ...query, toSeq })).map((bytes) => {
      const commit = Commit.tryDecode(bytes);
      if (!commit) throw new Diverged();
      return commit;
    });
  }

  private recentCommits({ fromSeq, toSeq, order, bytes }: CommitQuery): Commit[] {
    const positions = this.recent
      .filter((each) => each.eventCount > 0 && each.counters.lastSeq >= fromSeq && firstSeqOf(each) <= toSeq)
      .map(({ position }) => position);
    return this.tail.withEvents(order === 'asc' ? positions : positions.reverse(), bytes);
  }
}
