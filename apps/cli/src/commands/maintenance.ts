import { Reindexing } from '#blobs';
import type { SessionNames } from '#domain';
import { Database, Pairing, projectedShards, Unpaired } from '#projections';
import {
  type BlobFinding,
  BlobVerification,
  type Finding,
  type OnProgress,
  Rebuild,
  Repair,
  type Repaired,
  Verification,
} from '#recovery';
import { count, type GlobalOptions, printResult } from '../output';
import { withConnections, withDeployment, withServers } from './deployment';
import { withProgress } from './progress';

const MENDED = 'The services mend it, or "sessionlog repair" does now.';
const REMEDIES = {
  lost: MENDED,
  resurrected: MENDED,
  misprojected: MENDED,
  forked: 'Dump Postgres to keep its version; "sessionlog rebuild --force" then goes on with that of the log.',
  broken: 'Only a backup has what is missing. An admin can erase the session with force=true.',
} satisfies Record<Finding['kind'], string>;

function nameOf(session: SessionNames): string {
  const [ref, principal, tenant] = [session.ref, session.principal, session.tenant].map((name) => JSON.stringify(name));
  return `${ref} of ${principal} in ${tenant}`;
}

export function describe({ session, subject, kind, problem }: Finding): string {
  return `Session ${session ? nameOf(session) : subject}: ${problem}. ${REMEDIES[kind]}`;
}

export const describeBlob = ({ session, id, problem }: BlobFinding) =>
  `Session ${session ? nameOf(session) : 'without a name'}: the blob ${id} is ${problem}. ` +
  'Upload the same bytes to it again, or redact the events that name it.';

const describeBehind = (shard: number) => `Shard ${shard} of the log is behind Postgres. ${MENDED}`;

const describeBucket = ({ bucket, entries }: { bucket: string; entries: number }) =>
  `The bucket ${bucket} lacks ${entries} of the entries that Postgres has. ${MENDED}`;

const describeUnprojected = (shard: number) =>
  `Shard ${shard} has commits that Postgres lacks, and is not being projected. ${MENDED}`;

const describeUnsaved = ({ bucket, entries }: { bucket: string; entries: number }) =>
  `Postgres lacks ${entries} of the entries of the bucket ${bucket}. ${MENDED}`;

export async function verifyCommand(options: GlobalOptions): Promise<void> {
  const [log, blobs] = await withDeployment(options.dataDir, (stores) =>
    withProgress(
      async (onProgress) =>
        [await stores.get(Verification).run(onProgress), await stores.get(BlobVerification).run(onProgress)] as const,
    ),
  );
  const { sessions, findings, shardsBehind, bucketsBehind, unprojected, unsaved } = log;
  const faults = [
    ...shardsBehind.map(describeBehind),
    ...bucketsBehind.map(describeBucket),
    ...unprojected.map(describeUnprojected),
    ...unsaved.map(describeUnsaved),
    ...findings.map(describe),
    ...blobs.findings.map(describeBlob),
  ];
  const ok = faults.length === 0;
  const verdict = `Checked ${count(sessions, 'session')}${blobs.blobs > 0 ? ` and ${count(blobs.blobs, 'blob')}` : ''}: ${ok ? 'the log and Postgres agree' : count(faults.length, 'fault')}.`;
  const result = {
    ok,
    sessions,
    shards_behind: shardsBehind,
    buckets_behind: bucketsBehind,
    shards_unprojected: unprojected,
    buckets_unsaved: unsaved,
    findings,
    blobs: blobs.blobs,
    blob_findings: blobs.findings,
  };
  printResult(options, result, [...faults, verdict].join('\n'));
  if (!ok) process.exitCode = 1;
}

export async function rebuildCommand(options: GlobalOptions & { force?: boolean }): Promise<void> {
  await withServers(options.dataDir, { create: false }, (env) =>
    withConnections(env, async (stores) => {
      const pairing = stores.get(Pairing);
      await pairing.join().catch(async (error: unknown) => {
        if (!(options.force && error instanceof Unpaired)) throw error;
        await pairing.unpair();
        await pairing.join();
      });
      await withProgress(async (onProgress) => {
        if (!options.force && (await projectedShards(stores.get(Database))))
          await refuseLoss(stores.get(Verification), onProgress);
        await stores.get(Rebuild).run(onProgress);
      });
    }),
  );
  printResult(options, { rebuilt: true }, 'Rebuilt the projection from the log.');
}

async function refuseLoss(verification: Verification, onProgress: OnProgress): Promise<void> {
  const { findings, shardsBehind } = await verification.run(onProgress);
  const losses = findings.filter((finding) => finding.only_in_postgres);
  const reasons = [...shardsBehind.map(describeBehind), ...losses.map(describe)];
  if (reasons.length === 0) return;
  throw new Error(
    ['Postgres is ahead of the log, and a rebuild would drop the only copy of that.', ...reasons].join('\n'),
  );
}

export async function repairCommand(options: GlobalOptions): Promise<void> {
  const repaired = await withDeployment(options.dataDir, async (stores) => {
    const outcome = await withProgress((onProgress) => stores.get(Repair).run('all', onProgress));
    await stores.get(Reindexing).all();
    return outcome;
  });
  printResult(options, { ...repaired, rebuilt: false }, summary(repaired));
  if (repaired.findings.length > 0) process.exitCode = 1;
}

function summary({ sessions, commits, findings }: Repaired): string {
  const mended =
    commits > 0
      ? `Restored ${count(commits, 'commit')} of ${count(sessions, 'session')} to the log.`
      : `There was nothing to restore to the log${sessions > 0 ? `; mended ${count(sessions, 'session')} from it` : ''}.`;
  return [mended, ...findings.map(describe)].join('\n');
}
