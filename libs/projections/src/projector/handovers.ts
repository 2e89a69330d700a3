import { EventEmitter, once } from 'node:events';
import { Injectable } from '@nestjs/common';
import type { LoggedCommit } from './projector';

/** All that the log has from after one position through another. */
export interface LogRange {
  readonly from: number;
  readonly to: number;
  readonly commits: readonly LoggedCommit[];
}

/** A projector that is further behind reads the log itself. */
const MOST_WAITING_BYTES = 16 * 1024 * 1024;

/**
 * Passes what the sessions' projector has stored to the other projectors of its process. With a consumer for each of
 * them, an append takes 5% more CPU.
 */
@Injectable()
export class Handovers {
  private readonly inboxes = new Map<Inbox, number>();

  /** Null says that no more will come from where the last range ended. */
  give(shard: number, range: LogRange | null): void {
    for (const [inbox, itsShard] of this.inboxes) if (itsShard === shard) inbox.add(range);
  }

  open(shard: number): Inbox {
    const inbox: Inbox = new Inbox(() => this.inboxes.delete(inbox));
    this.inboxes.set(inbox, shard);
    return inbox;
  }
}

/** The ranges that one projector has yet to take, joined into one. */
export class Inbox {
  private from = Infinity;
  private to = Infinity;
  private commits: LoggedCommit[] = [];
  private bytes = 0;
  private readonly arrivals = new EventEmitter();

  constructor(readonly close: () => void) {}

  /** Whether all that follows this position is here, or will come. */
  continues(position: number): boolean {
    return this.from <= position && position <= this.to;
  }

  add(range: LogRange | null): void {
    if (range?.from !== this.to || this.bytes > MOST_WAITING_BYTES) this.startAt(range?.from ?? Infinity);
    for (const logged of range?.commits ?? []) {
      this.commits.push(logged);
      this.bytes += logged.commit.bytes.length;
    }
    this.to = range?.to ?? Infinity;
    this.arrivals.emit('range');
  }

  /** Ends when there is something after this position, or the time is up. */
  async wait(position: number, timeoutMs: number): Promise<void> {
    if (this.to !== position) return;
    await once(this.arrivals, 'range', { signal: AbortSignal.timeout(timeoutMs) }).catch(() => undefined);
  }

  /** What follows this position. It may be nothing. */
  take(from: number): LogRange {
    if (!this.continues(from)) return { from, to: from, commits: [] };
    const range = { from, to: this.to, commits: this.commits.filter(({ position }) => position > from) };
    this.startAt(this.to);
    return range;
  }

  private startAt(position: number): void {
    [this.from, this.to, this.commits, this.bytes] = [position, position, [], 0];
  }
}
