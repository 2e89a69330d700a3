import { isSessionlogError, SessionlogError } from './errors';
import { encodeEvents } from './event-codec';
import type { AppendOptions, AppendResult, Frame, NewEvent, SessionOptions } from './types/events';
import type { LeaseGrant, LeaseRequest } from './types/sessions';
import { Scope, sleep } from './waiting';
import { BatchWriter, type SendBatch, type WriterOptions } from './writer';

export type LeaseOptions = LeaseRequest & SessionOptions;

/** The options that a run sets itself. */
type Fixed = 'lease' | 'principal';

/** What `withLease` hands to its function. */
export interface LeasedRun extends LeaseGrant {
  /** Aborts when the lease is lost, with the `SessionlogError` that says why, or with the caller's signal. */
  signal: AbortSignal;
  /** Appends under the lease. */
  append: (events: NewEvent | readonly NewEvent[], options?: Omit<AppendOptions, Fixed>) => Promise<AppendResult>;
  /** A writer under the lease. It is flushed before the lease is released. */
  writer: (options?: Omit<WriterOptions, Fixed>) => BatchWriter;
}

/** One session's lease operations. */
export interface LeaseCalls {
  acquire(): Promise<LeaseGrant>;
  renew(lease: string, signal: AbortSignal): Promise<LeaseGrant>;
  release(lease: string, signal: AbortSignal): Promise<void>;
  watch(after: string, signal: AbortSignal): AsyncIterable<Frame>;
  send: SendBatch;
}

const DEFAULT_TTL_SECONDS = 60;
const RELEASE_TIMEOUT_MS = 5_000;

export async function runWithLease<Result>(
  calls: LeaseCalls,
  options: LeaseOptions,
  fn: (run: LeasedRun) => Result | Promise<Result>,
): Promise<Result> {
  const askedAt = Date.now();
  const grant = await calls.acquire();
  const keeper = new LeaseKeeper(calls, grant, (options.ttl_seconds ?? DEFAULT_TTL_SECONDS) * 1000, options.signal);
  keeper.start(askedAt);
  const { signal } = keeper;
  const writers: BatchWriter[] = [];
  const flush = () => writers.map((writer) => writer.flush());
  try {
    const result = await fn({
      ...grant,
      signal,
      append: async (events, given = {}) => keeper.send(encodeEvents(events), given),
      writer(given = {}) {
        const writer = new BatchWriter(keeper.send, given);
        writers.push(writer);
        return writer;
      },
    });
    await Promise.all(flush());
    return result;
  } catch (error) {
    await Promise.allSettled(flush());
    // Many APIs answer an abort with an error of their own, which hides why the run was stopped.
    throw signal.aborted && (error as Error | undefined)?.name === 'AbortError' ? signal.reason : error;
  } finally {
    await keeper.release();
  }
}

class LeaseKeeper {
  private readonly run: Scope;
  private readonly background: Scope;
  private expiresAt: string;
  private heldUntilMs = 0;

  constructor(
    private readonly calls: LeaseCalls,
    private readonly grant: LeaseGrant,
    private readonly ttlMs: number,
    signal: AbortSignal | undefined,
  ) {
    this.run = new Scope(signal);
    this.background = new Scope(this.run.signal);
    this.expiresAt = grant.expires_at;
  }

  get signal(): AbortSignal {
    return this.run.signal;
  }

  start(askedAt: number): void {
    this.extendFrom(askedAt);
    // Both end by being aborted. The watch may also be refused, to a token without `read`: renewals then find the loss.
    void Promise.allSettled([this.renewRegularly(askedAt), this.watch()]);
  }

  readonly send: SendBatch = async (events, { signal = this.signal, ...options }) => {
    const askedAt = Date.now();
    try {
      const result = await this.calls.send(events, { ...options, signal, lease: this.grant.lease });
      if (!result.replayed) this.extendFrom(askedAt);
      return result;
    } catch (error) {
      if (isSessionlogError(error, 'SESSION_TAKEN_OVER', 'LEASE_EXPIRED')) this.run.abort(error);
      throw error;
    }
  };

  async release(): Promise<void> {
    this.background.close();
    this.run.detach();
    // A lease that cannot be released runs out by itself, which is no reason to fail finished work.
    await this.calls.release(this.grant.lease, AbortSignal.timeout(RELEASE_TIMEOUT_MS)).catch(() => undefined);
  }

  /** Counts from when the request left, so this side gives up before the server would let another holder in. */
  private extendFrom(askedAt: number): void {
    if (this.background.signal.aborted) return;
    const detail = 'The lease could not be renewed in time';
    const expired = () => new SessionlogError({ code: 'LEASE_EXPIRED', detail, retryable: false });
    // A slow request can be answered after a later one, and must not take back the time that the later one won.
    this.heldUntilMs = Math.max(this.heldUntilMs, askedAt + this.ttlMs);
    this.run.setDeadline(this.heldUntilMs - Date.now(), expired);
  }

  private async renewRegularly(askedAt: number): Promise<never> {
    for (;;) {
      await sleep(Math.max(0, askedAt + this.ttlMs / 3 - Date.now()), this.background.signal);
      askedAt = Date.now();
      await this.renew();
    }
  }

  /** A frame is only a hint to ask at once: the answer to a renewal is what says whether this lease stands. */
  private async watch(): Promise<void> {
    for await (const frame of this.calls.watch(this.grant.start_cursor, this.background.signal)) {
      if (frame.kind === 'lease' && frame.lease?.expires_at !== this.expiresAt) await this.renew();
    }
  }

  private async renew(): Promise<void> {
    const askedAt = Date.now();
    try {
      this.expiresAt = (await this.calls.renew(this.grant.lease, this.background.signal)).expires_at;
      this.extendFrom(askedAt);
    } catch (error) {
      if (isSessionlogError(error) && !error.retryable && !this.background.signal.aborted) this.run.abort(error);
    }
  }
}
