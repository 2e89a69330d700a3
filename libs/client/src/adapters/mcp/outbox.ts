import { isSessionlogError, unavailable } from '../../errors';
import { randomKey } from '../../random-key';
import type { AdapterOptions } from '../shared/options';
import { Serial } from '../shared/serial';
import { append, batchesOf, type RawNewEvent } from '../shared/writing';
import { Recent } from './recent';
import { eventIdOf, gapOf } from './records';

export interface OutboxOptions extends AdapterOptions {
  /** How long a message waits for sessionlog before it goes out unstored. Large ones get more. Default: 5,000. */
  waitMs?: number;
  /** Told when messages could not be stored. Default: `console.error`. */
  onError?: (error: unknown) => void;
}

interface Waiting {
  readonly streamId: string;
  readonly event: RawNewEvent;
  readonly resolve: (eventId: string) => void;
}

const DEFAULT_WAIT_MS = 5_000;
const SLOWEST_CHARS_PER_MS = 1_000;
/** After a failure that took this long, messages skip the log for twice as long. Else each of a tool's would wait anew. */
const SLOW_FAILURE_MS = 1_000;

/**
 * Stores messages in order, and gives each an id whatever happens. The transport drops a message whose store fails,
 * and its client would wait for it until it times out.
 */
export class Outbox {
  readonly recent = new Recent();
  /** The streams that lack messages, which the log does not say yet. */
  readonly gaps = new Set<string>();
  private readonly tasks = new Serial();
  private readonly waiting = new Set<Waiting>();
  /** Messages that will share the next append. */
  private gathering: Waiting[] | undefined;
  private attempt = new AbortController();
  private deadline: ReturnType<typeof setTimeout> | undefined;
  private waitingSince = 0;
  private pausedUntil = 0;
  private readonly waitMs: number;

  constructor(private readonly options: OutboxOptions) {
    const { waitMs = DEFAULT_WAIT_MS } = options;
    if (!(waitMs > 0 && waitMs <= 3_600_000)) throw new TypeError('waitMs must be above 0, and at most an hour');
    this.waitMs = waitMs;
  }

  add(ref: string, streamId: string, event: RawNewEvent): Promise<string> {
    return new Promise((resolve) => {
      const message = { streamId, event, resolve };
      if (performance.now() < this.pausedUntil) return this.settle(message);
      if (this.waiting.add(message).size === 1) this.restartDeadline();
      if (this.gathering) return void this.gathering.push(message);
      const gathered = [message];
      const { signal } = this.attempt;
      this.inOrder(() => this.store(ref, gathered, signal)).catch((error: unknown) => {
        if (!signal.aborted) this.giveUp(error);
      });
      this.gathering = gathered;
    });
  }

  /** Runs after the messages so far. Later ones wait for it, though no longer than they would for the log. */
  inOrder<Result>(task: () => Promise<Result>): Promise<Result> {
    this.gathering = undefined;
    return this.tasks.run('', task);
  }

  /** Whether the log gives any answer in the time that a message would wait. */
  async reachesLog(ref: string): Promise<boolean> {
    const { client, principal } = this.options;
    const signal = AbortSignal.timeout(Math.ceil(this.waitMs));
    return client.read(ref, { principal, signal, order: 'desc', limit: 1, largeData: false }).then(
      () => true,
      (error: unknown) => !signal.aborted && !isSessionlogError(error, 'UNAVAILABLE'),
    );
  }

  private async store(ref: string, gathered: Waiting[], signal: AbortSignal): Promise<void> {
    if (this.gathering === gathered) this.gathering = undefined;
    const gaps = [...this.gaps].map((streamId) => ({ ...gapOf(streamId), streamId, message: undefined }));
    const messages = gathered.map((message) => ({ ...message.event, streamId: message.streamId, message }));
    for (const batch of batchesOf([...gaps, ...messages])) {
      if (signal.aborted) return;
      this.restartDeadline(batch.reduce((sum, { raw }) => sum + raw.length, 0));
      const events = batch.map(({ type, role, id, raw }) => ({ type, role, id, raw }));
      const receipt = await append(this.options, ref, events, { signal }).catch((error: unknown) => {
        if (!signal.aborted) this.giveUp(error);
      });
      if (!receipt || signal.aborted) return;
      for (const [index, { streamId, message }] of batch.entries()) {
        if (message) this.settle(message, eventIdOf(receipt.session_id, receipt.first_seq + index));
        else this.gaps.delete(streamId);
      }
    }
    this.restartDeadline();
  }

  private restartDeadline(chars = 0): void {
    clearTimeout(this.deadline);
    if (this.waiting.size === 0) return;
    const ms = this.waitMs + Math.floor(chars / SLOWEST_CHARS_PER_MS);
    this.waitingSince = performance.now();
    this.deadline = setTimeout(() => this.giveUp(unavailable(`Messages were not stored within ${ms} ms`)), ms);
  }

  /** On all that wait, so that they keep their order. */
  private giveUp(error: unknown): void {
    clearTimeout(this.deadline);
    this.attempt.abort();
    this.attempt = new AbortController();
    this.gathering = undefined;
    const waitedMs = performance.now() - this.waitingSince;
    if (waitedMs >= Math.min(SLOW_FAILURE_MS, this.waitMs / 2)) this.pausedUntil = performance.now() + 2 * waitedMs;
    for (const message of this.waiting) this.settle(message);
    // What the callback throws must not become an unhandled rejection, or escape a timer.
    Promise.resolve(error)
      .then(this.options.onError ?? console.error)
      .catch(console.error);
  }

  private settle(message: Waiting, storedAs?: string): void {
    const { streamId, event, resolve } = message;
    const eventId = storedAs ?? `unstored-${randomKey()}`;
    if (!storedAs) this.gaps.add(streamId);
    this.waiting.delete(message);
    this.recent.add({ eventId, streamId, unstored: storedAs ? undefined : event });
    resolve(eventId);
  }
}
