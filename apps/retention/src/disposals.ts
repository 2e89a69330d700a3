import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { housekeepingKey } from '#auth';
import { finishErasure, type Session, type SessionAddress } from '#domain';
import { BindingVault } from '#log';
import { addressOf, type DisposalRow, FIRST_DUE_AT, Housekeeping, TOMBSTONE_STAYS_MS } from '#projections';
import { type Leave, Platform, Storage } from '#runtime';

/** Overwriting takes up to 30 ms a message, so a long session takes turns with the others. */
const TURN_MS = 200;
/** What has become due meanwhile waits no longer than this for its place in the line. */
const BATCH_MS = 500;
const RETRY_MS = 2000;
/** Longer than a broker takes to sync by default. Until it has, a crash can bring deleted messages back. */
const RECHECK_MS = 3 * 60_000;

/** Destroys what the log records as removed. Each step can be repeated, so it may be killed at any of them. */
@Injectable()
export class Disposals {
  private readonly vault: BindingVault;

  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly housekeeping: Housekeeping,
  ) {
    this.vault = new BindingVault(platform.bus, platform.keyring);
  }

  async anyDue(): Promise<boolean> {
    return (await this.housekeeping.dueDisposals(Date.now())).length > 0;
  }

  /** One batch, one disposal at a time: each stalls the stream's appends while it runs. */
  async disposeDue(signal: AbortSignal, leave: Leave): Promise<void> {
    let busyMs = 0;
    const due = await this.housekeeping.dueDisposals(Date.now());
    const endAtMs = performance.now() + BATCH_MS;
    const served = new Set<string>();
    for (const disposal of due) {
      signal.throwIfAborted();
      // Every tenant in the batch gets its turn, since the next batch may begin with the same ones.
      if (served.has(disposal.tenant_hash) && performance.now() > endAtMs) return;
      served.add(disposal.tenant_hash);
      const startedAtMs = performance.now();
      const outcome = await this.dispose(disposal, due).catch((error: unknown) => {
        if (!this.platform.bus.connected) throw error;
        leave(error);
        return 'later' as const;
      });
      if (outcome === 'finished' && disposal.done) await this.housekeeping.discard(disposal);
      else await this.housekeeping.reschedule(disposal, nextTurn(outcome, disposal.done));

      // Rest for as long as the work took, so that appends have the stream half of the time.
      busyMs += performance.now() - startedAtMs;
      if (busyMs < 10) continue;
      await sleep(busyMs, undefined, { signal });
      busyMs = 0;
    }
  }

  private async dispose(disposal: DisposalRow, batch: readonly DisposalRow[]): Promise<Outcome> {
    const address = addressOf(disposal);
    if (disposal.kind === 'forgotten') {
      // Its first turn only leaves the mark and starts the clock: reads that do not know of that yet need the tombstone.
      const marked = await this.mark(disposal, batch);
      if (marked || disposal.due_at === FIRST_DUE_AT.forgotten) return 'waiting';
    }
    // Nothing is destroyed of a session whose two copies differ.
    const { session } = await this.storage.heads.load(address);
    return disposal.kind === 'pruned' ? this.purge(address, session) : this.erase(address, disposal);
  }

  /** False if the shard's mark covers the tombstone already. */
  private async mark({ shard, position }: DisposalRow, batch: readonly DisposalRow[]): Promise<boolean> {
    const { marks } = this.storage.deployment;
    if ((await marks.recent(shard)) >= position) return false;
    const tombstones = batch.filter((each) => each.shard === shard && each.kind === 'forgotten');
    await marks.raise(shard, Math.max(...tombstones.map((each) => each.position)));
    return true;
  }

  private async purge(address: SessionAddress, session: Session | null): Promise<Outcome> {
    const { log } = this.platform;
    if (!session) return 'finished';
    // A purge would take messages away from an erasure before that had overwritten them.
    if (session.profile.erasure?.done === false || (await this.housekeeping.hasPendingErasure(address.sessionHash)))
      return 'later';

    // If the two differ, a later removal is on its way, with a disposal of its own.
    const first = await this.housekeeping.firstProjectedCommit(address.sessionHash);
    const { stream, subject } = log.locate(address);
    if (first?.commit !== session.profile.removed.firstCommit) return 'finished';
    if (((await stream.next(subject, 0))?.position ?? Infinity) < first.position)
      await stream.purgeBefore(subject, first.position);
    return 'finished';
  }

  /** Oldest first, so that a tombstone goes last, and what remains is always the end of the session. */
  private async erase(address: SessionAddress, disposal: DisposalRow): Promise<Outcome> {
    const { log } = this.platform;
    const { stream, subject } = log.locate(address);
    const endAtMs = performance.now() + TURN_MS;
    for await (const { position } of stream.walk(subject, 0)) {
      if (position >= disposal.position) break;
      await stream.erase(position);
      if (performance.now() > endAtMs) return 'more';
    }

    const { session } = await this.storage.heads.load(address);
    for await (const entry of this.vault.entries(address)) {
      if (entry.storedAtMs <= disposal.at) await this.vault.destroyIfUnnamed(entry, session);
    }

    if (disposal.kind !== 'erased') {
      if ((await stream.at(disposal.position))?.subject === subject) await stream.erase(disposal.position);
    } else if (session && !disposal.done) {
      // Commits are counted anew in each life, so the number alone could name an erasure of the next.
      const erasing = (await log.commitAt(address, disposal.position))?.profile;
      if (!erasing) return 'finished';
      await this.storage.writer.tidy(housekeepingKey(erasing), (current, nowMs) =>
        finishErasure(current, { nowMs, life: erasing.life, commit: disposal.commit }),
      );
    }
    return 'finished';
  }
}

type Outcome = 'finished' | 'more' | 'later' | 'waiting';

function nextTurn(outcome: Outcome, done: boolean): Pick<DisposalRow, 'due_at' | 'done'> {
  const pauseMs = { finished: RECHECK_MS, more: 0, later: RETRY_MS, waiting: TOMBSTONE_STAYS_MS }[outcome];
  return { due_at: Date.now() + pauseMs, done: done || outcome === 'finished' };
}
