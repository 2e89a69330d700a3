import { DraftWriter } from './draft-writer';
import { encodeEvents } from './event-codec';
import { type LeaseCalls, LeaseKeeper } from './lease-keeper';
import type { AppendOptions, AppendResult, NewEvent, SessionOptions } from './types/events';
import type { LeaseGrant, LeaseRequest } from './types/sessions';
import { BatchWriter, type SendBatch, type WriterOptions } from './writer';

export type LeaseOptions = LeaseRequest & SessionOptions;

/** The options that a run sets itself. */
type Fixed = 'lease' | 'principal';

/** What `withLease` hands to its function. */
export interface LeasedRun extends LeaseGrant {
  /**
   * Aborts when the lease is lost or the run is asked to stop, with the `SessionlogError` that says why, or with the
   * caller's signal. After a stop, `append` works until the grace is over.
   */
  signal: AbortSignal;
  /** Appends under the lease, after the chunks that were written before. */
  append: (events: NewEvent | readonly NewEvent[], options?: Omit<AppendOptions, Fixed>) => Promise<AppendResult>;
  /** A writer under the lease. It is flushed before the lease is released. */
  writer: (options?: Omit<WriterOptions, Fixed>) => BatchWriter;
  /** For output that is still being produced. Readers see it live, and it is never stored. */
  draft: DraftWriter;
}

const DEFAULT_TTL_SECONDS = 60;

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
  const draft = new DraftWriter(keeper.sendChunks, keeper.ended);
  const send: SendBatch = async (events, given) => {
    // A stop ends the wait, because its grace is for the message.
    await draft.flush({ signal });
    return keeper.send(events, given);
  };
  const writers: BatchWriter[] = [];
  const flush = () => [draft, ...writers].map((each) => each.flush());
  try {
    const result = await fn({
      ...grant,
      signal,
      draft,
      append: async (events, given = {}) => send(encodeEvents(events), given),
      writer(given = {}) {
        const writer = new BatchWriter(send, given);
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
