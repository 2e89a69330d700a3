import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { SessionAddress } from '#domain';
import type { ShardRun, Suspects } from '#projections';
import type { Mender } from './mender';

const WAITED_FOR_AT_ONCE = 8;
const MOST_WAITING = 10_000;
export const RETRY_MS = 2000;

/** What is to be compared in one shard, for as long as this process owns it. No session is mended twice at once. */
export class MendQueue implements Suspects {
  surveysWanted = 1;
  /** The connection epoch in which the last survey began. */
  surveyedIn: number | null = null;
  private readonly limit = pLimit(WAITED_FOR_AT_ONCE);
  private readonly waiting = new Set<string>();
  private readonly mending = new Map<string, Promise<boolean>>();
  private readonly suspectedAgain = new Set<string>();
  private readonly failed = new LRUCache<string, true>({ max: MOST_WAITING, ttl: RETRY_MS });

  constructor(
    private readonly mender: Mender,
    readonly run: ShardRun,
    /** Aborts when the shard is given up. */
    readonly owned: AbortSignal,
  ) {}

  get shard(): number {
    return this.run.checkpoint.shard;
  }

  ofSession(address: SessionAddress): void {
    const { sessionHash } = address;
    if (this.waiting.size >= MOST_WAITING || this.waiting.has(sessionHash)) return;
    this.waiting.add(sessionHash);
    void this.limit(async () => {
      this.waiting.delete(sessionHash);
      // A mend that is under way may have looked before the cause of this suspicion.
      if (this.isMending(sessionHash)) this.suspectedAgain.add(sessionHash);
      else if (!this.owned.aborted && !this.failed.has(sessionHash)) await this.mendNow(address);
    });
  }

  ofShard(): void {
    this.surveysWanted += 1;
  }

  isMending(sessionHash: string): boolean {
    return this.mending.has(sessionHash);
  }

  /** False if it has to be tried again. */
  mendNow(address: SessionAddress): Promise<boolean> {
    const { sessionHash } = address;
    let mending = this.mending.get(sessionHash);
    if (!mending) {
      mending = this.mender.mend(this.run, this.owned, address).then((done) => {
        if (!done) this.failed.set(sessionHash, true);
        this.mending.delete(sessionHash);
        if (this.suspectedAgain.delete(sessionHash)) this.ofSession(address);
        return done;
      });
      this.mending.set(sessionHash, mending);
    }
    return mending;
  }
}
