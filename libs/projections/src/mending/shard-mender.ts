import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { MoreThan } from 'typeorm';
import type { SessionAddress } from '#domain';
import { addressOfSubject, isBeyondMending, notices, type Voucher } from '#log';
import { isMending } from '../checkpoints';
import type { Deployment } from '../deployment';
import { eachAtOnce } from '../each-at-once';
import { SILENT_HOLDER_MS } from '../locks';
import type { Doubts, ShardRun } from '../projector/shard-run';
import { DivergenceRow, SessionRow } from '../schema/entities';
import { addressOf } from '../session-row';
import type { Diagnosis } from './diagnosis';
import { mendSession, type Outcome } from './mend-session';
import type { Republishing } from './republish';
import { ShardRows } from './shard-rows';
import { storedBytes } from './stored-session';
import { survey } from './survey';

export interface MendingOptions {
  /** The pause between two turns of the scrub. Null for no scrub. */
  readonly scrubMs: number | null;
  readonly onMended?: (kind: Diagnosis['kind']) => void;
  /** How many sessions of the shard's survey are still to be compared. */
  readonly onSuspects?: (shard: number, count: number) => void;
}

const WAITED_FOR_AT_ONCE = 8;
const SURVEYED_AT_ONCE = 16;
const MOST_WAITING = 10_000;
const MOST_REVIEWED = 1000;
const TICK_MS = 250;
const RETRY_MS = 2000;
const MOST_RETRY_MS = 60_000;
/** A turn of the scrub lasts this share of its pause. */
const SCRUB_SHARE = 0.02;
const SCRUB_PAGE = 100;
const ADDRESS_COLUMNS = { session_hash: true, tenant_hash: true, owner_hash: true };

/** Finds and mends the diverged sessions of one shard, beside its projector. Those that somebody waits for go first. */
export class ShardMender implements Doubts {
  private readonly shard: number;
  private readonly rows: ShardRows;
  private readonly waiting = new Map<string, SessionAddress>();
  private readonly mending = new Map<string, Promise<boolean>>();
  private readonly doubtedAgain = new Set<string>();
  private readonly failed = new LRUCache<string, true>({ max: MOST_WAITING, ttl: RETRY_MS });
  private workers = 0;
  private surveysWanted = 1;
  private surveyedInEpoch: number | null = null;
  private stopped = false;

  constructor(
    private readonly projector: ShardRun,
    private readonly deployment: Deployment,
    private readonly options: MendingOptions,
  ) {
    this.shard = projector.checkpoint.shard;
    this.rows = new ShardRows(projector, deployment);
  }

  ofSession(address: SessionAddress): void {
    if (this.waiting.size < MOST_WAITING) this.waiting.set(address.sessionHash, address);
    if (this.workers < WAITED_FOR_AT_ONCE) void this.work();
  }

  ofShard(): void {
    this.surveysWanted += 1;
  }

  /** Never fails: what does is tried again. */
  async run(signal: AbortSignal): Promise<void> {
    const subscription = this.deployment.log.bus.subscribe(notices.suspect(this.shard), (subject) => {
      const address = addressOfSubject(subject.toString());
      if (address) this.ofSession(address);
    });
    signal.addEventListener('abort', () => (this.stopped = true));
    const { scrubMs } = this.options;
    await Promise.all([
      this.repeat(signal, 0, TICK_MS, () => this.surveyIfWanted()),
      this.repeat(signal, RETRY_MS, RETRY_MS, () => this.reviewSetAside()),
      scrubMs !== null && this.repeat(signal, scrubMs, scrubMs, () => this.scrub(scrubMs * SCRUB_SHARE, signal)),
    ]);
    subscription.unsubscribe();
    this.options.onSuspects?.(this.shard, 0);
  }

  private async repeat(signal: AbortSignal, firstMs: number, everyMs: number, step: () => Promise<void>) {
    for (let pauseMs = firstMs; await sleep(pauseMs, true, { signal }).catch(() => false);) {
      try {
        await step();
        pauseMs = everyMs;
      } catch (err) {
        if (signal.aborted) return;
        this.deployment.logger.warn({ err, shard: this.shard }, 'The search for damage failed, and will be repeated');
        pauseMs = Math.max(everyMs, Math.min(Math.max(2 * pauseMs, RETRY_MS), MOST_RETRY_MS));
      }
    }
  }

  private async surveyIfWanted(): Promise<void> {
    const { checkpoint } = this.projector;
    const wanted = this.surveysWanted;
    if (wanted === 0 || checkpoint.position < Math.max(checkpoint.rebuild_until, checkpoint.missed_through)) return;

    const { epoch } = this.deployment.log.bus;
    let [done, failures] = [0, 0];
    await survey(this.deployment, this.shard, 'suspects', (addresses, total) =>
      eachAtOnce(addresses, SURVEYED_AT_ONCE, async (address) => {
        this.options.onSuspects?.(this.shard, total - done++);
        if (this.stopped) throw new Error('The shard has changed hands.');
        if (!(await this.mend(address))) failures += 1;
      }),
    );
    this.options.onSuspects?.(this.shard, failures);
    if (failures > 0) throw new Error(`${failures} sessions could not be mended yet.`);

    const { marks, logger } = this.deployment;
    const logWasBehind = checkpoint.log_kept_through !== null;
    // The mark has no second copy, and may have been lost or put back with its bucket. A higher one is never wrong.
    if (((await marks.current(this.shard)) ?? -1) < checkpoint.position)
      await marks.raise(this.shard, checkpoint.position);
    await this.projector.inTurn(async (client) => {
      this.surveysWanted -= wanted;
      if (this.surveysWanted > 0 || (!logWasBehind && checkpoint.missed_through === 0)) return;
      const agreed =
        'UPDATE checkpoints SET log_kept_through = NULL, missed_through = 0 WHERE shard = $1 AND position = $2';
      await client.query(agreed, [this.shard, checkpoint.position]);
      Object.assign(checkpoint, { log_kept_through: null, missed_through: 0 });
      logger.info({ shard: this.shard, compared: done }, 'Compared every session that the two stores could differ on');
    });
    this.surveyedInEpoch = epoch;
    await this.reviewSetAside();
  }

  /** Takes up those whose mend failed or did not fit in the queue, and tells the writers that all others are sound. */
  private async reviewSetAside(): Promise<void> {
    const { database, log } = this.deployment;
    const { shard } = this;
    const rows = await database.dataSource.manager.find(DivergenceRow, {
      where: { shard },
      order: { kind: 'DESC' },
      take: MOST_REVIEWED,
    });
    for (const row of rows) {
      if (!isBeyondMending(row.kind) && !this.mending.has(row.session_hash)) this.ofSession(addressOf(row));
    }
    const sound = this.surveyedInEpoch === log.bus.epoch && !isMending(this.projector.checkpoint);
    const voucher: Voucher = { shard, except: rows.map((row) => row.session_hash) };
    if (sound && rows.length < MOST_REVIEWED) log.bus.notify(notices.vouched, JSON.stringify(voucher));
  }

  /** Reads every byte of both copies in the end, which alone finds damage that leaves the number of commits as it was. */
  private async scrub(forMs: number, signal: AbortSignal): Promise<void> {
    const untilMs = performance.now() + forMs;
    let after = this.projector.checkpoint.scrubbed_through;
    do {
      const rows = await this.deployment.database.dataSource.manager.find(SessionRow, {
        select: ADDRESS_COLUMNS,
        where: { shard: this.shard, session_hash: MoreThan(after) },
        order: { session_hash: 'ASC' },
        take: SCRUB_PAGE,
      });
      if (rows.length === 0) after = '';
      for (const row of rows) {
        await this.mend(addressOf(row));
        after = row.session_hash;
        if (this.stopped || performance.now() > untilMs) break;
      }
    } while (after !== '' && !this.stopped && performance.now() < untilMs);

    if (after === '') {
      this.ofShard();
      if (this.shard === 0) await Promise.all(this.deployment.buckets.map((bucket) => bucket.reconcile()));
    }
    await this.projector.inTurn(async (client) => {
      await client.query('UPDATE checkpoints SET scrubbed_through = $2 WHERE shard = $1', [this.shard, after]);
      this.projector.checkpoint.scrubbed_through = after;
    });
    // A long session takes as long as it takes, and the pause grows with it.
    await sleep(Math.max(0, performance.now() - untilMs) / SCRUB_SHARE, undefined, { signal });
  }

  private async work(): Promise<void> {
    this.workers += 1;
    for (const [sessionHash, address] of this.waiting) {
      this.waiting.delete(sessionHash);
      // A mend that is under way may have looked before the cause of this doubt.
      if (this.mending.has(sessionHash)) this.doubtedAgain.add(sessionHash);
      else if (!this.stopped && !this.failed.has(sessionHash)) await this.mend(address);
    }
    this.workers -= 1;
  }

  /** False if it has to be tried again. */
  private mend(address: SessionAddress): Promise<boolean> {
    const { sessionHash } = address;
    let mending = this.mending.get(sessionHash);
    if (!mending) {
      const { subject } = this.deployment.log.locate(address);
      mending = mendSession(this.republishing, this.rows, address)
        .then((outcome) => outcome && this.report(subject, outcome))
        .then(
          () => true,
          (err: unknown) => {
            this.failed.set(sessionHash, true);
            if (!this.stopped && this.deployment.log.bus.connected)
              this.deployment.logger.warn({ subject, err }, 'A mend failed, and will be tried again');
            return false;
          },
        )
        .finally(() => {
          this.mending.delete(sessionHash);
          if (this.doubtedAgain.delete(sessionHash)) this.ofSession(address);
        });
      this.mending.set(sessionHash, mending);
    }
    return mending;
  }

  private report(subject: string, { diagnosis, commits }: Outcome): void {
    const { logger, log } = this.deployment;
    if (!diagnosis) return;
    const { kind, problem } = diagnosis;
    if (isBeyondMending(kind))
      return logger.error({ subject, kind, problem }, 'A session cannot be mended, and is unknown');
    logger.warn({ subject, kind, problem, commits }, 'Mended a session');
    log.bus.notify(notices.mended, String(commits));
    this.options.onMended?.(kind);
  }

  private get republishing(): Republishing {
    const { database, log, room } = this.deployment;
    return {
      log,
      room,
      storedBytes: (address, placed) => storedBytes(database, address, placed),
      // A process that has been paused must not put back what has been erased since.
      checkOwnership: () => {
        const silentMs = performance.now() - this.projector.ownedAtMs;
        if (this.stopped || silentMs > SILENT_HOLDER_MS / 2) throw new Error('The shard may have changed hands.');
      },
    };
  }
}
