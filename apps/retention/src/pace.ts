import type { DeletionRow } from '#projections';
import { restAfter } from '#runtime';

/** What has become due meanwhile waits about this long for its place in the line. */
const BATCH_MS = 500;
const SHORTEST_REST_MS = 10;

/** Keeps a batch of deletions short, and leaves the stream to appends half of the time. */
export class Pace {
  private readonly endAtMs = performance.now() + BATCH_MS;
  private readonly served = new Set<string>();
  private busySinceMs = performance.now();

  constructor(private readonly signal: AbortSignal) {}

  /** Every tenant in the batch gets its turn, since the next batch may begin with the same ones. */
  admits({ tenant_hash }: DeletionRow): boolean {
    if (this.signal.aborted) return false;
    if (this.served.has(tenant_hash)) return performance.now() <= this.endAtMs;
    this.served.add(tenant_hash);
    return true;
  }

  async rest(): Promise<void> {
    const busyMs = performance.now() - this.busySinceMs;
    if (busyMs < SHORTEST_REST_MS) return;
    await restAfter(busyMs, this.signal);
    this.busySinceMs = performance.now();
  }
}
