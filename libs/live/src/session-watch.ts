import type { Shards, Subscription } from '#broker';
import type { SessionAddress } from '#domain';
import { Commit, DraftStore, isSameDraft, type Log } from '#log';
import type { Follower } from './follower';
import { LiveChunks, LiveCommit } from './republished';

// A commit or a chunk is republished once, and can be lost when a stream's leader changes. The next one shows the gap.
// In case there is none, the stream's end is checked: soon after activity, and then less and less often.
const FIRST_RECHECK_MS = 1000;
const MOST_RECHECK_MS = 15_000;

/** One session's subscriptions, which all its readers in this process share. */
export class SessionWatch {
  readonly followers = new Set<Follower>();
  private readonly subscription: Subscription;
  private draftSubscription: Subscription | undefined;
  private activeAtMs = Date.now();
  private checkedAtMs = Date.now();

  constructor(
    private readonly log: Log,
    private readonly shards: Shards,
    private readonly drafts: DraftStore,
    private readonly address: SessionAddress,
  ) {
    this.subscription = log.watch(address, (position, bytes) => {
      this.activeAtMs = this.checkedAtMs = Date.now();
      const commit = Commit.tryDecode(bytes);
      const live = commit && new LiveCommit(address.sessionHash, position, commit);
      for (const follower of this.followers) follower.take(live, this.activeAtMs);
    });
  }

  includeDrafts(): void {
    this.draftSubscription ??= this.drafts.watch(this.address, (draft, part) => {
      this.activeAtMs = Date.now();
      const live = new LiveChunks(draft, part);
      for (const follower of this.followers) follower.take(live, this.activeAtMs);
    });
  }

  tick(nowMs: number): void {
    for (const follower of this.followers) follower.tick(nowMs);
    const pauseMs = Math.min(MOST_RECHECK_MS, Math.max(FIRST_RECHECK_MS, 2 * (this.checkedAtMs - this.activeAtMs)));
    if (nowMs - this.checkedAtMs < pauseMs) return;
    this.checkedAtMs = nowMs;
    void Promise.allSettled([this.recheckLog(), this.recheckDraft()]);
  }

  close(): void {
    this.subscription.unsubscribe();
    this.draftSubscription?.unsubscribe();
  }

  private async recheckLog(): Promise<void> {
    let earliest = Infinity;
    for (const { livePosition } of this.followers) earliest = Math.min(earliest, livePosition ?? Infinity);
    if (earliest === Infinity) return;
    await this.shards.openIfLaidOut();
    const position = (await this.log.positionAfter(this.address, earliest)) ?? 0;
    for (const follower of this.followers) if ((follower.livePosition ?? Infinity) < position) follower.catchUp();
  }

  private async recheckDraft(): Promise<void> {
    const draft = this.draftSubscription && [...this.followers].find(({ draftPlace }) => draftPlace)?.draftPlace?.draft;
    if (!draft) return;
    const { nextIndex } = await this.drafts.end(draft);
    for (const follower of this.followers) {
      const place = follower.draftPlace;
      if (place && isSameDraft(place.draft, draft) && place.nextIndex < nextIndex) follower.fetchChunks();
    }
  }
}
