import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Shards, shardSubjects } from '#broker';
import type { SessionAddress, SessionNames } from '#domain';
import { CopiedBuckets } from '#governance';
import { Log } from '#log';
import { Database, Projectors, shardsBehind } from '#projections';
import { POLL_MS } from './catch-up';
import { Comparer } from './mending/comparer';
import type { Diagnosis } from './mending/diagnosis';
import type { Comparison } from './mending/mend-session';
import { Screening } from './mending/screening';
import { type Sift, survey } from './mending/survey';
import type { OnProgress } from './on-progress';

const SESSIONS_AT_ONCE = 8;
/** A session that is erased while it is compared looks damaged once. Real damage is there each time. */
const LOOKS = 3;
const STALLED_MS = 5000;

export interface Finding {
  /** Null if no commit that names the session can be read. */
  readonly session: SessionNames | null;
  readonly subject: string;
  readonly kind: Diagnosis['kind'];
  readonly problem: string;
  /** Postgres knows something of it that the log does not, which a rebuild would drop. */
  readonly only_in_postgres: boolean;
}

/** Compares the log and the buckets with Postgres. It changes nothing, and writes may go on. */
@Injectable()
export class Verification {
  constructor(
    private readonly shards: Shards,
    private readonly log: Log,
    private readonly buckets: CopiedBuckets,
    private readonly database: Database,
    private readonly projectors: Projectors,
    private readonly comparer: Comparer,
    private readonly screening: Screening,
  ) {}

  async run(onProgress: OnProgress) {
    const behind = await shardsBehind(this.database, this.shards);
    const ends = await this.shards.ends();
    const before = await Promise.all(
      this.buckets.all.map(async (bucket) => ({ bucket, ...(await bucket.differences()) })),
    );
    const { sessions, findings } = await this.inspectAll('all', onProgress);
    const unprojected = await this.stillUnprojected(ends);

    const bucketsBehind = before.map(({ bucket, lost }) => ({ bucket: bucket.name, entries: lost.length }));
    const unsaved = [];
    for (const earlier of before.filter((each) => each.unsaved.length > 0)) {
      // An entry is saved just after it is written, so only one that is found twice counts.
      const versions = new Map(earlier.unsaved.map(({ key, version }) => [key, version]));
      const again = (await earlier.bucket.differences()).unsaved.filter(
        ({ key, version }) => versions.get(key) === version,
      );
      unsaved.push({ bucket: earlier.bucket.name, entries: again.length });
    }
    const any = ({ entries }: { entries: number }) => entries > 0;
    return {
      sessions,
      findings,
      shardsBehind: behind,
      bucketsBehind: bucketsBehind.filter(any),
      unprojected,
      unsaved: unsaved.filter(any),
    };
  }

  async inspectAll(which: 'all' | 'suspects', onProgress: OnProgress) {
    const findings: Finding[] = [];
    const all = which === 'all';
    const visit = async (address: SessionAddress) => {
      const finding = await this.inspect(address);
      if (finding) findings.push(finding);
    };
    let sessions = 0;
    for (const shard of this.shards.streams.keys()) {
      const before = sessions;
      const count = (done: number, total: number) => {
        sessions = before + done;
        onProgress(`Comparing the sessions of shard ${shard}`, done, total);
      };
      const options = { all, atOnce: SESSIONS_AT_ONCE, onProgress: count };
      const compare = (sift?: Sift) => survey(this.database, this.shards, shard, { ...options, sift }, visit);
      await (all ? this.screening.of(shard, compare) : compare());
    }
    return { sessions, findings };
  }

  async inspect(address: SessionAddress): Promise<Finding | null> {
    for (let look = 1; ; look++) {
      const finding = findingOf(await this.comparer.compare(address), this.log.locate(address).subject);
      if (!finding || look === LOOKS) return finding;
    }
  }

  /** The shards in which some projector does not get to `ends`. One that makes progress is waited for. */
  private async stillUnprojected(ends: number[]): Promise<number[]> {
    for (let [seen, seenAtMs] = ['', 0]; ; await sleep(POLL_MS)) {
      const lacking: { shard: number; position: number }[] = [];
      for (const [shard, end] of ends.entries()) {
        const position = await this.projectors.passed(shard);
        const next = position < end ? await this.shards.stream(shard).next(shardSubjects(shard), position) : null;
        if (next && next.position <= end) lacking.push({ shard, position });
      }
      if (JSON.stringify(lacking) !== seen) [seen, seenAtMs] = [JSON.stringify(lacking), performance.now()];
      if (lacking.length === 0 || performance.now() - seenAtMs > STALLED_MS) return lacking.map(({ shard }) => shard);
    }
  }
}

function findingOf({ logged, stored, verdict }: Comparison, subject: string): Finding | null {
  if (verdict.kind === 'sound' && !stored.divergence) return null;
  const { kind, problem } =
    verdict.kind === 'sound' ? { kind: 'misprojected' as const, problem: 'it is still set aside' } : verdict;

  const names = logged.commits.findLast(({ attributes }) => attributes)?.attributes ?? stored.row?.attributes;
  const session = names ? { tenant: names.tenant, principal: names.principal, ref: names.ref } : null;
  const hashes = new Set(logged.commits.map(({ hash }) => hash));
  const forgotten = 'history' in verdict && verdict.history === null;
  const lacking = kind !== 'misprojected' && stored.commits.some(({ hash }) => !hashes.has(hash));
  return { session, subject, kind, problem, only_in_postgres: forgotten || lacking };
}
