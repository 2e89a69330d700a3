import { batchFrom, charsIn } from './batches';
import { isSessionlogError, tooLarge } from './errors';
import { checkRaw, encodeChunk } from './event-codec';
import { limits } from './limits';
import type { CallOptions } from './types/events';
import { abortable, sleep } from './waiting';

export type SendChunks = (firstIndex: number, chunks: string[]) => Promise<unknown>;

/** How long a chunk may wait for company. */
const DELAY_MS = 10;
/** `write` waits while this much is unsent. */
const FULL = { chunks: 4 * limits.eventsPerRequest, chars: 1024 * 1024 };
/** Nobody waits for a request that has taken this long, so a draft in trouble slows its run only once. */
const STALL_MS = 2_000;
const RETRY_MS = 1_000;
const NOW = Promise.resolve();

/**
 * Streams a run's chunks in order, with one request in flight. It keeps them all, to send again if the broker loses them.
 * A draft must never cost the finished message, so a failure to send is not thrown: it is left in `error`.
 */
export class DraftWriter {
  /** Why the draft was given up. Chunks that are written after that are dropped. */
  error: unknown;
  private chunks: string[] = [];
  private chars = 0;
  /** What the server has acknowledged. */
  private sent = { chunks: 0, chars: 0 };
  private timer: ReturnType<typeof setTimeout> | undefined;
  private sending = false;
  private stalled = false;
  private readonly waiters: (() => void)[] = [];

  /** `ended` aborts when nothing more can be sent. */
  constructor(
    private readonly send: SendChunks,
    private readonly ended: AbortSignal,
  ) {}

  /** Resolves at once, unless the server is behind. Throws only for a value that JSON cannot hold. */
  readonly write = (chunk: unknown): Promise<void> => this.add(encodeChunk(chunk));

  /** `write`, for JSON text that is kept exactly as written. */
  readonly writeRaw = (text: string): Promise<void> => this.add(checkRaw(text, 'A raw chunk'));

  /** Waits for all that was written before the call. False if the draft has failed or stalled, or `signal` has aborted. */
  async flush({ signal }: CallOptions = {}): Promise<boolean> {
    const { length } = this.chunks;
    if (this.sent.chunks < length) {
      void this.drain();
      await abortable(
        this.until(() => this.sent.chunks >= length),
        signal,
      ).catch(() => undefined);
    }
    return this.error === undefined && this.sent.chunks >= length;
  }

  private add(text: string): Promise<void> {
    if (this.error !== undefined) return NOW;
    this.chars += text.length;
    if (this.chars > limits.draftBytes) {
      this.giveUp(tooLarge(`A draft may have ${limits.draftBytes} bytes.`, limits.draftBytes));
      return NOW;
    }
    this.chunks.push(text);
    if (!this.sending) this.timer ??= setTimeout(() => void this.drain(), DELAY_MS);
    return this.hasRoom() ? NOW : this.until(() => this.hasRoom());
  }

  private hasRoom(): boolean {
    return this.chunks.length - this.sent.chunks < FULL.chunks && this.chars - this.sent.chars < FULL.chars;
  }

  private async until(done: () => boolean): Promise<void> {
    while (!done() && !this.stalled && this.error === undefined) {
      await new Promise<void>((wake) => this.waiters.push(wake));
    }
  }

  private async drain(): Promise<void> {
    if (this.sending) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.sending = true;
    try {
      while (this.sent.chunks < this.chunks.length) await this.sendNext();
    } catch (error) {
      this.giveUp(error);
    } finally {
      this.sending = false;
    }
  }

  private async sendNext(): Promise<void> {
    const { chunks, chars } = this.sent;
    const batch = batchFrom(this.chunks, chunks);
    const watchdog = setTimeout(() => this.report({ stalled: true }), STALL_MS);
    try {
      await this.send(chunks, batch);
      this.sent = { chunks: chunks + batch.length, chars: chars + charsIn(batch) };
      this.report({ stalled: false });
    } catch (error) {
      if (isSessionlogError(error, 'DRAFT_GAP') && error.problem.next_index < chunks) {
        const kept = this.chunks.slice(0, error.problem.next_index);
        this.sent = { chunks: kept.length, chars: charsIn(kept) };
        return;
      }
      if (!isSessionlogError(error) || !error.retryable) throw error;
      this.report({ stalled: true });
      await sleep(RETRY_MS, this.ended);
    } finally {
      clearTimeout(watchdog);
    }
  }

  private giveUp(error: unknown): void {
    this.error ??= error;
    this.chunks = [];
    this.report({ stalled: true });
  }

  private report({ stalled }: { stalled: boolean }): void {
    this.stalled = stalled;
    for (const wake of this.waiters.splice(0)) wake();
  }
}
