import { type Attributes, limits } from '#domain';
import { Commit } from '#log';
import type { FeedRow, FoundCommit, WantedEvents } from '#projections';
import { matches } from '#wire';
import type { ShardPlace } from './feed-cursor';
import { eventRenderer } from './render-change';

/** Why a page ends before its rows do: it has no more room, or a commit that must be there is not. */
export type Stop = 'full' | 'damaged';

/** Gathers a page's changes, and moves the reader's places past exactly those. */
export class PageFiller {
  readonly changes: Buffer[] = [];
  readonly places: ShardPlace[];
  private bytes = 0;

  constructor(
    places: readonly ShardPlace[],
    private readonly limit: number,
    private readonly types: readonly string[] | undefined,
  ) {
    this.places = [...places];
  }

  /** Passes the row. Without a change, that has nothing to show. */
  take(row: FeedRow, change?: Buffer): Stop | null {
    if (change && !this.add(change)) return 'full';
    this.move(row.shard, { position: row.position, rank: row.rank, seq: 0 });
    return null;
  }

  takeEvents(row: FeedRow, attributes: Attributes, wanted: WantedEvents, commits: readonly FoundCommit[]): Stop | null {
    const { types } = this;
    let seq = wanted.from_seq;
    const stop = (why: Stop) => {
      if (seq > wanted.from_seq) this.move(row.shard, { position: row.position, rank: row.rank - 1, seq: seq - 1 });
      return why;
    };
    for (const { first_seq, last_seq, hidden, bytes } of commits) {
      if (first_seq > seq) return stop('damaged');
      if (hidden) {
        seq = last_seq + 1;
        continue;
      }
      if (!bytes) return stop('full');
      const commit = Commit.tryDecode(bytes);
      if (!commit) return stop('damaged');
      const render = eventRenderer(row, attributes, commit);
      for (const span of commit.eventSpans().slice(seq - first_seq)) {
        if ((!types || matches({ types }, commit, span)) && !this.add(render(seq, span))) return stop('full');
        seq += 1;
      }
    }
    if (seq > wanted.to_seq) return this.take(row);
    return stop(commits.length === wanted.most_commits ? 'full' : 'damaged');
  }

  move(shard: number, to: Omit<ShardPlace, 'began'>): void {
    this.places[shard] = { ...to, began: this.places[shard]?.began ?? 0 };
  }

  private add(change: Buffer): boolean {
    const { length } = this.changes;
    if (length === this.limit || (length > 0 && this.bytes + change.length > limits.feedPageBytes)) return false;
    this.bytes += change.length;
    this.changes.push(change);
    return true;
  }
}
