import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { housekeepingKey } from '#auth';
import { Bus } from '#broker';
import { finishErasure, finishRedaction, isRedacted, type Session, type SessionAddress } from '#domain';
import { BindingVault } from '#governance';
import { DraftStore, Heads, Log, RemovalWatermarks, SessionWriter } from '#log';
import {
  addressOf,
  type DeletionRow,
  FIRST_DUE_AT,
  type FirstCommit,
  Housekeeping,
  TOMBSTONE_STAYS_MS,
} from '#projections';
import type { Leave } from '#runtime';
import { BlobDestruction } from './blob-destruction';
import { Pace } from './pace';
import { Replacements } from './replacements';

/** Overwriting takes up to 30 ms a message, so a long session takes turns with the others. */
const TURN_MS = 200;
/** More than a turn can erase. */
const POSITIONS_PER_TURN = 500;
const PURGES_AT_ONCE = 16;
/** Until the next turn of a deletion that is not finished. */
const PAUSE_MS = { more: 0, later: 2000, waiting: TOMBSTONE_STAYS_MS };
/** Longer than a broker takes to sync by default. Until it has, a crash can bring deleted messages back. */
const RECHECK_MS = 3 * 60_000;

/** Destroys what the log records as removed. Each step can be repeated, so it may be killed at any of them. */
@Injectable()
export class Deletions {
  constructor(
    private readonly bus: Bus,
    private readonly log: Log,
    private readonly watermarks: RemovalWatermarks,
    private readonly heads: Heads,
    private readonly writer: SessionWriter,
    private readonly vault: BindingVault,
    private readonly housekeeping: Housekeeping,
    private readonly replacements: Replacements,
    private readonly drafts: DraftStore,
    private readonly blobs: BlobDestruction,
  ) {}

  async anyDue(): Promise<boolean> {
    return (await this.housekeeping.dueDeletions(Date.now())).length > 0;
  }

  /** One batch. False if nothing was due. Somebody is waiting for an erasure or a redaction, so those go first. */
  async deleteDue(signal: AbortSignal, leave: Leave): Promise<boolean> {
    const due = await this.housekeeping.dueDeletions(Date.now());
    const prunes = due.filter(({ kind }) => kind === 'pruned');
    const others = due.filter(({ kind }) => kind !== 'pruned');
    await this.oneByOne(others, signal, leave);
    if (prunes.length > 0) await this.oneByOne(await this.purgeTogether(prunes, signal), signal, leave);
    signal.throwIfAborted();
    return due.length > 0;
  }

  /** Overwriting stalls the stream's appends while it runs. */
  private async oneByOne(batch: readonly DeletionRow[], signal: AbortSignal, leave: Leave): Promise<void> {
    const pace = new Pace(signal);
    for (const deletion of batch) {
      if (!pace.admits(deletion)) continue;
      const outcome = await this.carryOut(deletion, batch).catch((error: unknown) => {
        if (!this.bus.connected) throw error;
        leave(error);
        return 'later' as const;
      });
      if (outcome === 'finished') await this.finish([deletion]);
      else
        await this.housekeeping.reschedule([deletion], { due_at: Date.now() + PAUSE_MS[outcome], done: deletion.done });
      await pace.rest();
    }
  }

  /** Most prunes need a purge and nothing else, and share their trips to Postgres. Returns the others, and any that failed. */
  private async purgeTogether(batch: readonly DeletionRow[], signal: AbortSignal): Promise<DeletionRow[]> {
    const pace = new Pace(signal);
    const firstCommits = await this.housekeeping.onlyToPurge(batch.map(({ session_hash }) => session_hash));
    const [purged, left]: [DeletionRow[], DeletionRow[]] = [[], []];
    const attempt = async (deletion: DeletionRow) => {
      if (!pace.admits(deletion)) return;
      const first = firstCommits.get(deletion.session_hash);
      const done = first && (await this.purgeIfPlain(addressOf(deletion), first).catch(() => false));
      (done ? purged : left).push(deletion);
    };
    await pMap(batch, attempt, { concurrency: PURGES_AT_ONCE });
    await this.finish(purged);
    await pace.rest();
    return left;
  }

  private async purgeIfPlain(address: SessionAddress, first: FirstCommit): Promise<boolean> {
    const { session } = await this.heads.load(address);
    if (!session) return false;
    const { erasure, redaction, removed } = session.attributes;
    if (erasure?.done === false || redaction || removed.firstCommit !== first.commit) return false;
    await this.purgeBefore(address, first);
    return true;
  }

  /**
   * Looking first spares a recheck its purge. It also has NATS 2.10 keep the block in memory: without that, a
   * purge in a stream of 5,000 sessions takes over three times the broker's CPU.
   */
  private async purgeBefore(address: SessionAddress, { position }: FirstCommit): Promise<void> {
    const { stream, subject } = this.log.locate(address);
    if (((await this.log.positionAfter(address, 0)) ?? Infinity) < position)
      await stream.purgeBefore(subject, position);
  }

  /** Each deletion is carried out twice. */
  private async finish(deletions: readonly DeletionRow[]): Promise<void> {
    const [once, twice] = [deletions.filter(({ done }) => !done), deletions.filter(({ done }) => done)];
    await this.housekeeping.reschedule(once, { due_at: Date.now() + RECHECK_MS, done: true });
    await this.housekeeping.discard(twice);
  }

  private async carryOut(deletion: DeletionRow, batch: readonly DeletionRow[]): Promise<Outcome> {
    const address = addressOf(deletion);
    if (deletion.kind === 'forgotten') {
      // Its first turn only raises the watermark and starts the clock: reads that do not know of that yet need the tombstone.
      const raised = await this.raiseWatermark(deletion, batch);
      if (raised || deletion.due_at === FIRST_DUE_AT.forgotten) return 'waiting';
    }
    // Nothing is destroyed of a session whose two copies differ.
    const { session } = await this.heads.load(address);
    if (deletion.kind === 'redacted') return this.redact(address, deletion, session);
    return deletion.kind === 'pruned' ? this.purge(address, deletion, session) : this.erase(address, deletion);
  }

  /** False if the shard's watermark covers the tombstone already. */
  private async raiseWatermark({ shard, position }: DeletionRow, batch: readonly DeletionRow[]): Promise<boolean> {
    const tombstones = batch.filter((each) => each.shard === shard && each.kind === 'forgotten');
    const last = Math.max(...tombstones.map((each) => each.position));
    await this.watermarks.noteTombstone(shard, last);
    if ((await this.watermarks.recent(shard)) >= position) return false;
    await this.watermarks.raise(shard, last);
    return true;
  }

  private async purge(address: SessionAddress, deletion: DeletionRow, session: Session | null): Promise<Outcome> {
    if (!session) return 'finished';
    // A purge would take messages away from an erasure before that had overwritten them.
    if (await this.housekeeping.hasPendingErasure(address.sessionHash)) return 'later';
    const { erasure, removed, incarnation } = session.attributes;
    if (erasure?.done === false && erasure.commit >= removed.firstCommit) return 'later';

    // If the two differ, a later removal is on its way, with a deletion of its own.
    const first = await this.housekeeping.firstProjectedCommit(address.sessionHash);
    if (first?.commit !== removed.firstCommit) return 'finished';
    if (erasure?.done === false) {
      // The erasure's own commit is pruned, so a mend has had nothing to make its deletion from again.
      const outcome = await this.erase(address, { ...deletion, kind: 'superseded', position: first.position - 1 });
      if (outcome !== 'finished') return outcome;
      await this.writer.maintain(housekeepingKey(session.attributes), (current, nowMs) =>
        finishErasure(current, { nowMs, incarnation, commit: erasure.commit }),
      );
    }
    await this.purgeBefore(address, first);
    if (session.attributes.redaction && !(await this.destroyStandIns(address))) return 'more';
    return (await this.blobs.afterPrune(address)) ? 'finished' : 'more';
  }

  private async redact(address: SessionAddress, deletion: DeletionRow, session: Session | null): Promise<Outcome> {
    // Each redaction builds on those before it, and is not done while a mend's leftovers still hold its bytes.
    if (await this.housekeeping.hasPendingErasure(address.sessionHash, deletion.position)) return 'later';
    const recorded = await this.log.commitAt(address, deletion.position);
    const [attributes, fact] = [recorded?.attributes, recorded?.facts.find(isRedacted)];
    // A later removal has taken the record, and takes all that it speaks of.
    if (!fact || !attributes || session?.attributes.incarnation !== attributes.incarnation) return 'finished';
    if (deletion.commit < session.attributes.removed.firstCommit) return 'finished';

    const record = { incarnation: attributes.incarnation, commit: deletion.commit };
    const endAtMs = performance.now() + TURN_MS;
    if (!(await this.replacements.replaceAll({ ...address, ...record }, fact, session, endAtMs))) return 'more';
    if (!(await this.destroyUnkept(address))) return 'more';
    if (deletion.done) return 'finished';

    await this.drafts.dropEnded(address, attributes);
    await this.writer.maintain(housekeepingKey(attributes), (current, nowMs) =>
      finishRedaction(current, { nowMs, ...record }),
    );
    return 'finished';
  }

  /** What a session has outside its own subject, and no longer retains. False if there is more. */
  private async destroyUnkept(address: SessionAddress): Promise<boolean> {
    return (await this.destroyStandIns(address)) && this.blobs.destroyGarbage(address);
  }

  private destroyStandIns(address: SessionAddress): Promise<boolean> {
    const load = async () => (await this.heads.load(address)).session;
    return this.replacements.destroyRemoved(address, load, performance.now() + TURN_MS);
  }

  /** Oldest first, so that a tombstone goes last, and what remains is always the end of the session. */
  private async erase(address: SessionAddress, deletion: DeletionRow): Promise<Outcome> {
    const { log } = this;
    const { stream, subject } = log.locate(address);
    let endAtMs: number | undefined;
    for await (const position of stream.firstPositions(subject, POSITIONS_PER_TURN)) {
      if (position >= deletion.position) break;
      endAtMs ??= performance.now() + TURN_MS;
      await stream.erase(position);
      if (performance.now() > endAtMs) return 'more';
    }
    // The list may have been cut short.
    const first = (await stream.next(subject, 0))?.position ?? Infinity;
    if (first < deletion.position) return stream.erase(first).then(() => 'more');

    const { session } = await this.heads.load(address);
    for await (const entry of this.vault.entries(address)) {
      if (entry.storedAtMs <= deletion.at) await this.vault.destroyIfUnnamed(entry, session);
    }
    // Last, since it waits for an S3 server that is down.
    if (!(await this.destroyUnkept(address))) return 'more';

    if (deletion.kind !== 'erased') {
      if (first === deletion.position) await stream.erase(deletion.position);
    } else if (session && !deletion.done) {
      // Commits are counted anew in each incarnation, so the number alone could name an erasure of the next.
      const erasing = (await log.commitAt(address, deletion.position))?.attributes;
      if (!erasing) return 'finished';
      await this.writer.maintain(housekeepingKey(erasing), (current, nowMs) =>
        finishErasure(current, { nowMs, incarnation: erasing.incarnation, commit: deletion.commit }),
      );
    }
    return 'finished';
  }
}

type Outcome = 'finished' | 'more' | 'later' | 'waiting';
