import { batchFrom, charsIn } from './batches';
import { tooLarge } from './errors';
import { encodeEvent } from './event-codec';
import type { AppendOptions, AppendResult, CallOptions, NewEvent } from './types/events';
import { abortable } from './waiting';

export interface WriterOptions extends Omit<AppendOptions, 'idempotency_key'> {
  /** How long an event may wait for company. Default: 10. */
  delayMs?: number;
  /** `write` throws `TOO_LARGE` while more JSON text than this is waiting. Default: 64 Mi. */
  maxBufferedChars?: number;
}

export type SendBatch = (events: string[], options: AppendOptions) => Promise<AppendResult>;

/**
 * Batches a stream of small events. One request is in flight at a time, so they are stored in order.
 * After a failure it sends nothing more, since that would leave a hole: `write` and `flush` throw that failure.
 */
export class BatchWriter {
  private readonly queue: NewEvent[] = [];
  private readonly texts: string[] = [];
  private readonly waiters: { count: number; wake: () => void }[] = [];
  private readonly options: AppendOptions;
  private readonly delayMs: number;
  private readonly maxBufferedChars: number;
  private bufferedChars = 0;
  private stored = 0;
  private sending = false;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private last: AppendResult | undefined;
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly send: SendBatch,
    { delayMs = 10, maxBufferedChars = 64 * 1024 * 1024, ...options }: WriterOptions,
  ) {
    this.options = options;
    this.delayMs = delayMs;
    this.maxBufferedChars = maxBufferedChars;
  }

  /** Events not yet acknowledged. After `UNAVAILABLE`, the first batch of them may have been stored. */
  get pending(): NewEvent[] {
    return [...this.queue];
  }

  write(event: NewEvent): void {
    if (this.failure) throw this.failure.error;
    if (this.bufferedChars > this.maxBufferedChars) {
      throw tooLarge('The writer is full: await flush() before writing more', this.maxBufferedChars);
    }
    const text = encodeEvent(event);
    this.queue.push(event);
    this.texts.push(text);
    this.bufferedChars += text.length;
    if (!this.sending) this.timer ??= setTimeout(() => void this.drain(), this.delayMs);
  }

  /** Resolves once all that was written before the call is stored, with the answer to the latest batch. */
  async flush({ signal }: CallOptions = {}): Promise<AppendResult | undefined> {
    const count = this.stored + this.queue.length;
    if (!this.failure && this.stored < count) {
      const done = new Promise<void>((wake) => this.waiters.push({ count, wake }));
      void this.drain();
      await abortable(done, signal);
    }
    if (this.failure && this.stored < count) throw this.failure.error;
    return this.last;
  }

  private async drain(): Promise<void> {
    if (this.sending) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.sending = true;
    try {
      while (this.queue.length > 0) await this.sendNext();
    } catch (error) {
      this.failure = { error };
      for (const { wake } of this.waiters.splice(0)) wake();
    } finally {
      this.sending = false;
    }
  }

  private async sendNext(): Promise<void> {
    const batch = batchFrom(this.texts);
    this.last = await this.send(batch, { ...this.options });
    if (this.options.expected_seq !== undefined) this.options.expected_seq = this.last.last_seq;
    this.queue.splice(0, batch.length);
    this.texts.splice(0, batch.length);
    this.bufferedChars -= charsIn(batch);
    this.stored += batch.length;
    while (this.waiters[0] && this.waiters[0].count <= this.stored) this.waiters.shift()?.wake();
  }
}
