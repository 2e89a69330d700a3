import { setTimeout as sleep } from 'node:timers/promises';
import type { SessionAddress, SessionNames } from '#domain';
import { shardSubjects } from '#log';
import { shardsBehind } from '../checkpoints';
import type { Deployment } from '../deployment';
import { eachAtOnce } from '../each-at-once';
import type { Diagnosis } from '../mending/diagnosis';
import { compare, type Comparison } from '../mending/mend-session';
import { readRows } from '../mending/shard-rows';
import { survey } from '../mending/survey';
import { POLL_MS } from './catch-up';
import type { OnProgress } from './shards';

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
export async function verify(deployment: Deployment, onProgress: OnProgress) {
  const { database, log, buckets } = deployment;
  const behind = await shardsBehind(database, log);
  const ends = await Promise.all(log.streams.map((stream) => stream.lastPosition()));
  const before = await Promise.all(buckets.map(async (bucket) => ({ bucket, ...(await bucket.differences()) })));
  const { sessions, findings } = await inspectAll(deployment, 'all', onProgress);
  const unprojected = await stillUnprojected(deployment, ends);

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

/** The shards of which Postgres does not get to `ends`. A projector that makes progress is waited for. */
async function stillUnprojected({ database, log }: Deployment, ends: number[]): Promise<number[]> {
  for (let [seen, seenAtMs] = ['', 0]; ; await sleep(POLL_MS)) {
    const lacking: { shard: number; position: number }[] = [];
    for (const [shard, end] of ends.entries()) {
      const position = (await database.checkpoint(shard))?.position ?? 0;
      const next = position < end ? await log.stream(shard).next(shardSubjects(shard), position) : null;
      if (next && next.position <= end) lacking.push({ shard, position });
    }
    if (JSON.stringify(lacking) !== seen) [seen, seenAtMs] = [JSON.stringify(lacking), performance.now()];
    if (lacking.length === 0 || performance.now() - seenAtMs > STALLED_MS) return lacking.map(({ shard }) => shard);
  }
}

export async function inspectAll(deployment: Deployment, which: 'all' | 'suspects', onProgress: OnProgress) {
  const findings: Finding[] = [];
  let sessions = 0;
  for (const shard of deployment.log.streams.keys()) {
    let done = 0;
    await survey(deployment, shard, which, (addresses, total) =>
      eachAtOnce(addresses, SESSIONS_AT_ONCE, async (address) => {
        const finding = await inspect(deployment, address);
        if (finding) findings.push(finding);
        onProgress(`Comparing the sessions of shard ${shard}`, ++done, total);
      }),
    );
    sessions += done;
  }
  return { sessions, findings };
}

export async function inspect(deployment: Deployment, address: SessionAddress): Promise<Finding | null> {
  const { log } = deployment;
  for (let look = 1; ; look++) {
    const comparison = await compare(log, { read: (of) => readRows(deployment, of) }, address);
    const finding = findingOf(comparison, log.locate(address).subject);
    if (!finding || look === LOOKS) return finding;
  }
}

function findingOf({ logged, stored, verdict }: Comparison, subject: string): Finding | null {
  if (verdict.kind === 'sound' && !stored.divergence) return null;
  const { kind, problem } =
    verdict.kind === 'sound' ? { kind: 'misprojected' as const, problem: 'it is still set aside' } : verdict;

  const names = logged.commits.findLast(({ profile }) => profile)?.profile ?? stored.row?.profile;
  const session = names ? { tenant: names.tenant, principal: names.principal, ref: names.ref } : null;
  const hashes = new Set(logged.commits.map(({ hash }) => hash));
  const forgotten = 'history' in verdict && verdict.history === null;
  const lacking = kind !== 'misprojected' && stored.commits.some(({ hash }) => !hashes.has(hash));
  return { session, subject, kind, problem, only_in_postgres: forgotten || lacking };
}
