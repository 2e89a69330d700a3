import { setTimeout as sleep } from 'node:timers/promises';
import { addressOfSubject, type Bus, OrderedReader, refuseSkips, type StoredMessage, type Stream } from '#broker';
import { Commit } from '#log';
import type { Inbox, LogRange } from './handovers';
import type { LoggedCommit } from './projector';

export const IDLE_CHECK_MS = 500;
/** Under load, batches begin up to this far apart. */
const GATHER_MS = 200;
/** On a quiet shard, a caller who writes and then searches hardly waits. */
const GATHER_MS_PER_COMMIT = 40;
const MOST_STALLED_CHECKS = 8;

/** One shard for a plugged-in projector: as it is handed over where that is possible, and otherwise from the log. */
export class FollowingReader {
  private reader: OrderedReader | undefined;
  private stalledChecks = 0;
  private gatherUntilMs = 0;

  constructor(
    private readonly bus: Bus,
    private readonly stream: Stream,
    private readonly inbox: Inbox,
  ) {}

  /** `from` is where the last range ended. After a while without commits, it gives an empty one. */
  next(from: number): Promise<LogRange> {
    return this.inbox.continues(from) ? this.handedOver(from) : this.logged(from);
  }

  close(): void {
    this.inbox.close();
    this.reader?.close();
  }

  private async handedOver(from: number): Promise<LogRange> {
    this.reader?.close();
    this.reader = undefined;
    await this.inbox.wait(from, IDLE_CHECK_MS);
    await sleep(Math.max(0, this.gatherUntilMs - performance.now()));
    const range = this.inbox.take(from);
    this.gatherUntilMs = performance.now() + Math.min(GATHER_MS, GATHER_MS_PER_COMMIT * range.commits.length);
    return range;
  }

  private async logged(from: number): Promise<LogRange> {
    this.reader ??= await OrderedReader.open(this.bus, this.stream, from);
    const messages = await this.reader.next(IDLE_CHECK_MS, performance.now() + GATHER_MS);
    await refuseSkips(this.stream, from, messages);
    const to = messages.at(-1)?.position ?? (await this.endIfEmptyAfter(from));
    this.stalledChecks = to === null ? this.stalledChecks + 1 : 0;
    if (this.stalledChecks >= MOST_STALLED_CHECKS) throw new Error('The consumer has stopped delivering.');
    return { from, to: to ?? from, commits: messages.flatMap(loggedCommitOf) };
  }

  /** The log's last messages may have been removed, and then no delivery brings a checkpoint to its end. Null if one is due. */
  private async endIfEmptyAfter(position: number): Promise<number | null> {
    const end = await this.stream.lastPosition();
    if (end <= position) return position;
    return (await this.stream.next('>', position)) ? null : end;
  }
}

function loggedCommitOf({ subject, position, bytes }: StoredMessage): LoggedCommit[] {
  const [address, commit] = [addressOfSubject(subject), Commit.tryDecode(bytes)];
  return address && commit ? [{ address, position, commit }] : [];
}
