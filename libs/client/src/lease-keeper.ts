import type { SendChunks } from './draft-writer';
import { isSessionlogError, SessionlogError } from './errors';
import type { DraftReceipt, Frame } from './types/events';
import type { LeaseGrant } from './types/sessions';
import { Scope, sleep } from './waiting';
import type { SendBatch } from './writer';

/** One session's lease operations. */
export interface LeaseCalls {
  acquire(): Promise<LeaseGrant>;
  renew(lease: string, signal: AbortSignal): Promise<LeaseGrant>;
  release(lease: string, signal: AbortSignal): Promise<void>;
  watch(after: string, signal: AbortSignal): AsyncIterable<Frame>;
  send: SendBatch;
  sendChunks(lease: string, firstIndex: number, chunks: string[], signal: AbortSignal): Promise<DraftReceipt>;
}

const RELEASE_TIMEOUT_MS = 5_000;

/** Renews one lease, and finds out when it is lost or its run is asked to stop. */
export class LeaseKeeper {
  /** Aborts when the lease is lost. */
  private readonly held: Scope;
  /** Also when the run is asked to stop. */
  private readonly run: Scope;
  /** Also when the lease is released. */
  private readonly background: Scope;
  private expiresAt: string;
  private heldUntilMs = 0;

  constructor(
    private readonly calls: LeaseCalls,
    private readonly grant: LeaseGrant,
    private readonly ttlMs: number,
    signal: AbortSignal | undefined,
  ) {
    this.held = new Scope(signal);
    this.run = new Scope(this.held.signal);
    this.background = new Scope(this.held.signal);
    this.expiresAt = grant.expires_at;
  }

  get signal(): AbortSignal {
    return this.run.signal;
  }

  get ended(): AbortSignal {
    return this.background.signal;
  }

  start(askedAt: number): void {
    this.extendFrom(askedAt);
    // Both end by being aborted. The watch may also be refused, to a token without `read`: renewals then find the loss.
    // A session that is forgotten sends no frame, and breaks the stream instead.
    const watching = this.watch().catch((error) => (isSessionlogError(error, 'DATA_LOSS') ? this.renew() : undefined));
    void Promise.allSettled([this.renewRegularly(askedAt), watching]);
  }

  readonly send: SendBatch = async (events, { signal = this.held.signal, ...options }) => {
    const askedAt = Date.now();
    const result = await this.heed(this.calls.send(events, { ...options, signal, lease: this.grant.lease }));
    if (!result.replayed) this.extendFrom(askedAt);
    return result;
  };

  readonly sendChunks: SendChunks = (firstIndex, chunks) =>
    this.heed(this.calls.sendChunks(this.grant.lease, firstIndex, chunks, this.ended));

  async release(): Promise<void> {
    this.background.close();
    this.held.detach();
    // A lease that cannot be released runs out by itself, which is no reason to fail finished work.
    await this.calls.release(this.grant.lease, AbortSignal.timeout(RELEASE_TIMEOUT_MS)).catch(() => undefined);
  }

  /** Any answer to the holder may say that the lease is lost, or that the run is to stop. */
  private async heed<Answer extends { stop_requested?: boolean }>(request: Promise<Answer>): Promise<Answer> {
    try {
      const answer = await request;
      if (answer.stop_requested) this.stop();
      return answer;
    } catch (error) {
      if (isSessionlogError(error, 'SESSION_TAKEN_OVER', 'LEASE_EXPIRED')) this.held.abort(error);
      throw error;
    }
  }

  private stop(): void {
    const detail = 'The run was asked to stop';
    this.run.abort(new SessionlogError({ code: 'SESSION_TAKEN_OVER', reason: 'stopped', detail, retryable: false }));
  }

  /** Counts from when the request left, so this side gives up before the server would let another holder in. */
  private extendFrom(askedAt: number): void {
    if (this.ended.aborted) return;
    const detail = 'The lease could not be renewed in time';
    const expired = () => new SessionlogError({ code: 'LEASE_EXPIRED', detail, retryable: false });
    // A slow request can be answered after a later one, and must not take back the time that the later one won.
    this.heldUntilMs = Math.max(this.heldUntilMs, askedAt + this.ttlMs);
    this.held.setDeadline(this.heldUntilMs - Date.now(), expired);
  }

  private async renewRegularly(askedAt: number): Promise<never> {
    for (;;) {
      await sleep(Math.max(0, askedAt + this.ttlMs / 3 - Date.now()), this.ended);
      askedAt = Date.now();
      await this.renew();
    }
  }

  /** Of a loss, a frame is only a hint to ask at once: the answer to a renewal says whether this lease stands. */
  private async watch(): Promise<void> {
    for await (const frame of this.calls.watch(this.grant.start_cursor, this.ended)) {
      if (frame.kind !== 'lease') continue;
      if (frame.lease?.epoch === this.grant.epoch && frame.lease.stop_requested) this.stop();
      else if (frame.lease?.expires_at !== this.expiresAt) await this.renew();
    }
  }

  private async renew(): Promise<void> {
    const askedAt = Date.now();
    try {
      this.expiresAt = (await this.heed(this.calls.renew(this.grant.lease, this.ended))).expires_at;
      this.extendFrom(askedAt);
    } catch (error) {
      if (isSessionlogError(error) && !error.retryable && !this.ended.aborted) this.held.abort(error);
    }
  }
}
