import pRetry from 'p-retry';
import type { Host, Logger } from '#broker';
import { Misconfigured } from '#domain';

const WAITING = { retries: Infinity, minTimeout: 100, maxTimeout: 2000 };

/** What one process has opened, and how it meets a server that is down. */
export class ProcessHost implements Host {
  private readonly closers: (() => unknown)[] = [];
  private readonly ending = new AbortController();
  readonly stopping = this.ending.signal;

  /** `signal` gives up the wait. */
  constructor(
    readonly serves: boolean,
    private readonly logger: Logger,
    signal?: AbortSignal,
  ) {
    signal?.throwIfAborted();
    signal?.addEventListener('abort', () => this.ending.abort(signal.reason));
  }

  reach<T>(server: string, attempt: () => Promise<T>): Promise<T> {
    if (this.serves) return waitFor(server, this.logger, this.ending.signal, attempt);
    return attempt().catch((cause: Error) => {
      throw cause instanceof Misconfigured ? cause : new Error(`Cannot reach ${server}: ${cause.message}`, { cause });
    });
  }

  onEnd(close: () => unknown): void {
    this.closers.push(close);
  }

  async end(): Promise<void> {
    this.ending.abort();
    for (let close; (close = this.closers.pop());) await close();
  }
}

/** Tries until it works, unless the fault is in the settings. */
export function waitFor<T>(dependency: string, logger: Logger, signal: AbortSignal, attempt: () => Promise<T>) {
  return pRetry(attempt, {
    ...WAITING,
    signal,
    onFailedAttempt({ error: err, attemptNumber }) {
      if (err instanceof Misconfigured || signal.aborted) throw err;
      if (attemptNumber > 1) logger.warn({ err }, `Waiting for ${dependency}`);
    },
  });
}
