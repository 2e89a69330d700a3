import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Bus, Logger, notices, Room } from '#broker';
import type { SessionAddress } from '#domain';
import { isBeyondMending, Log } from '#log';
import { Database, Projectors, type ShardRun, SILENT_HOLDER_MS } from '#projections';
import { Comparer } from './comparer';
import type { Diagnosis } from './diagnosis';
import { type MendedRows, mendSession, type Outcome } from './mend-session';
import { Overtaken, type Republishing } from './republish';
import { rewriteRows } from './rewrite-rows';
import { storedBytes } from './stored-session';

export abstract class MendObserver {
  abstract onMended(kind: Diagnosis['kind']): void;
  /** How many sessions of the shard's survey are still to be compared. */
  abstract onSuspects(shard: number, count: number): void;
}

const POLL_MS = 10;
const MOST_POLLS = 1000;

/** Mends sessions of a shard that this process owns, beside the `run` that projects it. */
@Injectable()
export class Mender {
  constructor(
    private readonly bus: Bus,
    private readonly log: Log,
    private readonly room: Room,
    private readonly database: Database,
    private readonly projectors: Projectors,
    private readonly comparer: Comparer,
    private readonly observer: MendObserver,
    private readonly logger: Logger,
  ) {}

  /** False if it has to be tried again. `owned` aborts when the shard is given up. */
  async mend(run: ShardRun, owned: AbortSignal, address: SessionAddress): Promise<boolean> {
    const { subject } = this.log.locate(address);
    try {
      const outcome = await mendSession(this.republishing(run, owned), this.rowsOf(run), address);
      if (outcome) this.report(subject, outcome);
      return true;
    } catch (err) {
      if (!owned.aborted && this.bus.connected)
        this.logger.warn({ subject, err }, 'A mend failed, and will be tried again');
      return false;
    }
  }

  private republishing(run: ShardRun, owned: AbortSignal): Republishing {
    return {
      log: this.log,
      room: this.room,
      storedBytes: (address, placed) => storedBytes(this.database, address, placed),
      // A process that has been paused must not put back what has been erased since.
      checkOwnership() {
        const silentMs = performance.now() - run.ownedAtMs;
        if (owned.aborted || silentMs > SILENT_HOLDER_MS / 2) throw new Error('The shard may have changed hands.');
      },
    };
  }

  private rowsOf(run: ShardRun): MendedRows {
    return {
      read: (address) => this.comparer.read(address),
      async setAside(address, kind) {
        const attempt = randomUUID();
        await run.setAside(address, kind, attempt);
        return attempt;
      },
      rewrite: (address, span, attempt) =>
        rewriteRows(this.database, this.log, this.projectors.pluggedIn, address, span, attempt),
      release: (address, last) => this.release(run, address, last),
    };
  }

  private async release(run: ShardRun, address: SessionAddress, last: number): Promise<boolean> {
    // Rows must not be ahead of the checkpoint, or the projector would meet their commits again.
    for (let polls = 0; run.checkpoint.position < last; polls++) {
      if (polls === MOST_POLLS) throw new Overtaken();
      await sleep(POLL_MS);
    }
    return run.inTurn(async (client) => {
      const { stream, subject } = this.log.locate(address);
      if (((await stream.next(subject, last))?.position ?? Infinity) <= run.checkpoint.position) return false;
      await client.query('DELETE FROM divergences WHERE session_hash = $1', [address.sessionHash]);
      this.bus.notify(notices.deletionsDue);
      return true;
    });
  }

  private report(subject: string, { diagnosis, commits }: Outcome): void {
    if (!diagnosis) return;
    const { kind, problem } = diagnosis;
    if (isBeyondMending(kind))
      return this.logger.error({ subject, kind, problem }, 'A session cannot be mended, and is unknown');
    this.logger.warn({ subject, kind, problem, commits }, 'Mended a session');
    this.bus.notify(notices.mended, String(commits));
    this.observer.onMended(kind);
  }
}
