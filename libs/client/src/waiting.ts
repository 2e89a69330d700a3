/** A controller that also aborts with its parent. `close` aborts it and lets go of the parent. */
export class Scope {
  private readonly controller = new AbortController();
  private timer: ReturnType<typeof setTimeout> | undefined;
  private readonly followParent = () => this.abort(this.parent?.reason);

  constructor(private readonly parent?: AbortSignal) {
    if (parent?.aborted) this.followParent();
    else parent?.addEventListener('abort', this.followParent, { once: true });
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  abort(reason: unknown): void {
    this.controller.abort(reason);
  }

  /** Replaces any earlier deadline. */
  setDeadline(ms: number, reason: () => Error): void {
    this.clearDeadline();
    this.timer = setTimeout(() => this.abort(reason()), ms);
  }

  clearDeadline(): void {
    clearTimeout(this.timer);
  }

  /** For work that has ended by itself: an abort would only cost an exception. */
  detach(): void {
    this.clearDeadline();
    this.parent?.removeEventListener('abort', this.followParent);
  }

  close(): void {
    this.detach();
    this.controller.abort();
  }
}

/** Stops waiting, with the signal's reason, for work that cannot itself be cancelled. */
export async function abortable<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return work;
  let stop = () => {};
  const aborted = new Promise<void>((resolve) => (stop = resolve));
  if (signal.aborted) stop();
  signal.addEventListener('abort', stop);
  try {
    await Promise.race([work, aborted]);
  } finally {
    signal.removeEventListener('abort', stop);
  }
  signal.throwIfAborted();
  return work;
}

export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await abortable(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal);
  } finally {
    clearTimeout(timer);
  }
}
