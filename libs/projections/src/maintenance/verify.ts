import type { SessionAddress, SessionNames } from '#domain';
import { shardsBehind } from '../checkpoints';
import type { Deployment } from '../deployment';
import { eachAtOnce } from '../each-at-once';
import type { Diagnosis } from '../mending/diagnosis';
import { compare, type Comparison } from '../mending/mend-session';
import { readRows } from '../mending/shard-rows';
import { survey } from '../mending/survey';
import type { OnProgress } from './shards';

const SESSIONS_AT_ONCE = 8;
/** A session that is erased while it is compared looks damaged once. Real damage is there each time. */
const LOOKS = 3;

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
  const behind = await shardsBehind(deployment.database, deployment.log);
  const lost = await Promise.all(
    deployment.buckets.map(async (bucket) => ({ bucket: bucket.name, entries: await bucket.countLost() })),
  );
  const { sessions, findings } = await inspectAll(deployment, 'all', onProgress);
  return { sessions, findings, shardsBehind: behind, bucketsBehind: lost.filter(({ entries }) => entries > 0) };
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
