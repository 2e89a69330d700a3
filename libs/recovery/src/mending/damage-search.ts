import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import { addressOfSubject, Bus, leaderElected, Logger, notices, Shards } from '#broker';
import { CopiedBuckets } from '#governance';
import { isBeyondMending, RemovalWatermarks, type SoundShard } from '#log';
import { addressOf, Database, DivergenceRow, isMending, SessionRow } from '#projections';
import { type MendQueue, RETRY_MS } from './mend-queue';
import { MendObserver } from './mender';
import { survey } from './survey';

const SURVEYED_AT_ONCE = 16;
const MOST_REVIEWED = 1000;
const TICK_MS = 250;
const MOST_RETRY_MS = 60_000;
/** A turn of the scrub lasts this share of its pause. */
const SCRUB_SHARE = 0.02;
const SCRUB_PAGE = 100;
const ADDRESS_COLUMNS = { session_hash: true, tenant_hash: true, owner_hash: true };

/** Finds the diverged sessions of a shard that this process owns: on a notice, by the survey, and by the scrub. */
@Injectable()
export class DamageSearch {
  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly database: Database,
    private readonly watermarks: RemovalWatermarks,
    private readonly buckets: CopiedBuckets,
    private readonly observer: MendObserver,
    private readonly logger: Logger,
  ) {}

  /** Never fails: what does is tried again. `scrubMs` is the pause between two turns of the scrub, or null for none. */
  async run(queue: MendQueue, scrubMs: number | null): Promise<void> {
    const subscription = this.bus.subscribe(notices.suspect(queue.shard), (subject) => {
      const address = addressOfSubject(subject.toString());
      if (address) queue.ofSession(address);
    });
    // The replica that takes over may lack what the last leader had.
    const elections = this.bus.subscribe(leaderElected(queue.shard), () => queue.ofShard());
    await Promise.all([
      this.repeat(queue, 0, TICK_MS, () => this.surveyIfWanted(queue)),
      this.repeat(queue, RETRY_MS, RETRY_MS, () => this.reviewSetAside(queue)),
      scrubMs !== null && this.repeat(queue, scrubMs, scrubMs, () => this.scrub(queue, scrubMs * SCRUB_SHARE)),
    ]);
    subscription.unsubscribe();
    elections.unsubscribe();
    this.observer.onSuspects(queue.shard, 0);
  }

  private async repeat({ shard, owned }: MendQueue, firstMs: number, everyMs: number, step: () => Promise<void>) {
    for (let pauseMs = firstMs; await sleep(pauseMs, true, { signal: owned }).catch(() => false);) {
      try {
        await step();
        pauseMs = everyMs;
      } catch (err) {
        if (owned.aborted) return;
        this.logger.warn({ err, shard }, 'The search for damage failed, and will be repeated');
        pauseMs = Math.max(everyMs, Math.min(Math.max(2 * pauseMs, RETRY_MS), MOST_RETRY_MS));
      }
    }
  }

  private async surveyIfWanted(queue: MendQueue): Promise<void> {
    const { shard, run, surveysWanted: wanted } = queue;
    const { checkpoint } = run;
    if (wanted === 0 || checkpoint.position < Math.max(checkpoint.rebuild_until, checkpoint.missed_through)) return;

    const { connectionEpoch } = this.bus;
    let [done, failures] = [0, 0];
    await survey(
      this.database,
      this.shards,
      shard,
      { all: false, atOnce: SURVEYED_AT_ONCE },
      async (address, total) => {
        queue.owned.throwIfAborted();
        this.observer.onSuspects(shard, total - done++);
        if (!(await queue.mendNow(address))) failures += 1;
      },
    );
    this.observer.onSuspects(shard, failures);
    if (failures > 0) throw new Error(`${failures} sessions could not be mended yet.`);

    const logWasBehind = checkpoint.log_kept_through !== null;
    // The watermark has no second copy, and may have been lost or put back with its bucket. A higher one is never wrong.
    if (((await this.watermarks.current(shard)) ?? -1) < checkpoint.position)
      await this.watermarks.raise(shard, checkpoint.position);
    await run.inTurn(async (client) => {
      queue.surveysWanted -= wanted;
      if (queue.surveysWanted > 0 || (!logWasBehind && checkpoint.missed_through === 0)) return;
      const agreed =
        'UPDATE checkpoints SET log_kept_through = NULL, missed_through = 0 WHERE shard = $1 AND position = $2';
      await client.query(agreed, [shard, checkpoint.position]);
      Object.assign(checkpoint, { log_kept_through: null, missed_through: 0 });
      this.logger.info({ shard, compared: done }, 'Compared every session that the two stores could differ on');
    });
    queue.surveyedIn = connectionEpoch;
    await this.reviewSetAside(queue);
  }

  /** Takes up those whose mend failed or did not fit in the queue, and tells the writers that all others are sound. */
  private async reviewSetAside(queue: MendQueue): Promise<void> {
    const { shard } = queue;
    const rows = await this.database.dataSource.manager.find(DivergenceRow, {
      where: { shard },
      order: { kind: 'DESC' },
      take: MOST_REVIEWED,
    });
    for (const row of rows) {
      if (!isBeyondMending(row.kind) && !queue.isMending(row.session_hash)) queue.ofSession(addressOf(row));
    }
    const sound = queue.surveyedIn === this.bus.connectionEpoch && !isMending(queue.run.checkpoint);
    const notice: SoundShard = { shard, except: rows.map((row) => row.session_hash) };
    if (sound && rows.length < MOST_REVIEWED) this.bus.notify(notices.sound, JSON.stringify(notice));
  }

  /** Reads every byte of both copies in the end, which alone finds damage that leaves the number of commits as it was. */
  private async scrub(queue: MendQueue, forMs: number): Promise<void> {
    const { shard, run, owned } = queue;
    const untilMs = performance.now() + forMs;
    let after = run.checkpoint.scrubbed_through;
    do {
      const rows = await this.database.dataSource.manager.find(SessionRow, {
        select: ADDRESS_COLUMNS,
        where: { shard, session_hash: MoreThan(after) },
        order: { session_hash: 'ASC' },
        take: SCRUB_PAGE,
      });
      if (rows.length === 0) after = '';
      for (const row of rows) {
        await queue.mendNow(addressOf(row));
        after = row.session_hash;
        if (owned.aborted || performance.now() > untilMs) break;
      }
    } while (after !== '' && !owned.aborted && performance.now() < untilMs);

    if (after === '') {
      queue.ofShard();
      if (shard === 0) await this.buckets.reconcile();
    }
    await run.inTurn(async (client) => {
      await client.query('UPDATE checkpoints SET scrubbed_through = $2 WHERE shard = $1', [shard, after]);
      run.checkpoint.scrubbed_through = after;
    });
    // A long session takes as long as it takes, and the pause grows with it.
    await sleep(Math.max(0, performance.now() - untilMs) / SCRUB_SHARE, undefined, { signal: owned });
  }
}
