import type { Caller } from '../caller';
import { isSessionlogError, type SessionlogError } from '../errors';
import { limits } from '../limits';
import { randomKey } from '../random-key';
import type { CallOptions, EventOf, SessionEvent } from '../types/events';
import type { Change, FeedFilter } from '../types/feed';
import { sleep } from '../waiting';
import { Claim } from './claim';
import { readFeed } from './read-feed';

/** `signal` aborts when the worker is stopped, or another may have taken over. */
export type ChangeHandler<Event = SessionEvent> = (change: Change<Event>, context: { signal: AbortSignal }) => unknown;

export interface ConsumeOptions<Raw extends boolean = boolean> extends FeedFilter<Raw>, CallOptions {
  /** Where the consumer begins, if it is new. Default: `oldest`. */
  start?: 'oldest' | 'now';
  /** What admins see of this worker. A random ending is added. */
  worker?: string;
  /** How long after a worker's last sign of life another takes over: 1 to 300. Default: 15. */
  ttl_seconds?: number;
  /** Hears of each failure that will be tried again. `change` is absent unless the handler has thrown. */
  onError?: (error: unknown, change?: Change) => void;
  /**
   * Called whenever the consumer reads from the start, since a copy from before may have missed a removal: when it is
   * new, which a restore can make it again, and after `DATA_LOSS`. Without it, `consume` throws that.
   */
  dropCopy?: () => unknown;
}

const DEFAULT_TTL_SECONDS = 15;

const isPassing = (error: unknown) => isSessionlogError(error) && (error.retryable || error.code === 'LEASE_EXPIRED');

/** One of the workers that share a consumer's name. */
export class ConsumerWorker<Raw extends boolean> {
  private readonly worker: string;
  /** Failures in a row. */
  private attempts = 0;

  constructor(
    private readonly caller: Caller,
    private readonly name: string,
    private readonly handler: ChangeHandler<EventOf<Raw>>,
    private readonly options: ConsumeOptions<Raw>,
  ) {
    this.worker = `${options.worker ?? 'worker'}-${randomKey().slice(0, 12)}`;
  }

  /** Until the signal aborts, or a refusal says that trying again will not help. */
  async run(): Promise<void> {
    const { signal, onError } = this.options;
    for (let failures = 0; !signal?.aborted;) {
      try {
        await this.takeTurn();
        failures = 0;
      } catch (error) {
        if (signal?.aborted) return;
        if (!isPassing(error)) throw error;
        onError?.(error);
        await this.caller.backOff(++failures, error as SessionlogError, signal).catch(() => undefined);
      }
    }
  }

  private async takeTurn(): Promise<void> {
    const { caller, name, worker } = this;
    const { signal, start, ttl_seconds = DEFAULT_TTL_SECONDS } = this.options;
    const [askedAt, ttlMs] = [Date.now(), ttl_seconds * 1000];
    const granted = await caller.json('consumer.claim', { name, worker, start, ttl_seconds, signal });
    if (granted.claim === null) return sleep(ttlMs / 5, signal);

    const claim = new Claim(caller, { name, claim: granted.claim }, granted.cursor, ttlMs, signal);
    claim.start(askedAt);
    try {
      if (claim.cursor === null) await this.options.dropCopy?.();
      await this.follow(claim);
    } finally {
      await claim.release();
    }
  }

  /** After a failure it reads the feed again, so that a change which has been erased meanwhile is not tried for ever. */
  private async follow(claim: Claim): Promise<never> {
    const { kind, type, raw, limit } = this.options;
    const { signal } = claim;
    // The ids of the changes after the cursor that have been handled.
    const handled = new Set<string>();
    for (;;) {
      let current: Change<EventOf<Raw>> | undefined;
      try {
        // A page of those alone gives the cursor just before the one that has failed.
        const query = {
          kind,
          type,
          raw,
          signal,
          after: claim.cursor,
          limit: Math.min(handled.size, limits.pageItems) || limit,
        };
        const page = await readFeed(this.caller, {
          ...query,
          wait_seconds: this.attempts > 0 ? 0 : limits.feedWaitSeconds,
        });
        for (current of page.changes) {
          signal.throwIfAborted();
          if (handled.has(current.id)) continue;
          await this.handler(current, { signal });
          handled.add(current.id);
          this.attempts = 0;
        }
        const failedNext = this.attempts > 0 && handled.size > 0;
        handled.clear();
        claim.cursor = page.next_cursor;
        if (failedNext) continue;
        this.attempts = 0;
        await claim.advance();
      } catch (error) {
        signal.throwIfAborted();
        await this.recover(claim, error, current);
        if (!current && claim.cursor === null) handled.clear();
      }
    }
  }

  private async recover(claim: Claim, error: unknown, change: Change | undefined): Promise<void> {
    const { onError, dropCopy } = this.options;
    await claim.report(change?.id, error, ++this.attempts);
    if (!change && isSessionlogError(error, 'DATA_LOSS') && dropCopy) {
      onError?.(error);
      await dropCopy();
      claim.cursor = null;
      return claim.advance();
    }
    if (!change && !isPassing(error)) throw error;
    onError?.(error, change);
    await this.caller.backOff(this.attempts, isSessionlogError(error) ? error : {}, claim.signal);
  }
}
