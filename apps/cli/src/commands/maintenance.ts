import {
  type Finding,
  hasSessions,
  isRepairable,
  rebuild,
  repair,
  type Repaired,
  shardsBehind,
  verify,
} from '#projections';
import { createLogger, readSettings, waitFor } from '#runtime';
import type { Env } from '../data-dir/services-env';
import { count, printProgress, printResult, type GlobalOptions } from '../output';
import { openLog, withConnections, withDeployment } from './deployment';
import { withProgress } from './progress';

const REMEDIES = {
  lost: '"sessionlog repair" restores it.',
  resurrected: '"sessionlog repair" forgets it again.',
  misprojected: '"sessionlog rebuild" puts it right.',
  forked: 'Dump Postgres to keep its version; "sessionlog rebuild --force" then goes on with that of the log.',
  broken: 'Only a backup has what is missing.',
} satisfies Record<Finding['kind'], string>;

function describe({ session, subject, kind, problem }: Finding): string {
  const [ref, principal, tenant] = [session?.ref, session?.principal, session?.tenant].map((name) =>
    JSON.stringify(name),
  );
  return `Session ${session ? `${ref} of ${principal} in ${tenant}` : subject}: ${problem}. ${REMEDIES[kind]}`;
}

const describeBehind = (shard: number) =>
  `Shard ${shard} of the log is behind Postgres, and refuses writes until "sessionlog repair".`;

export async function verifyCommand(options: GlobalOptions): Promise<void> {
  const { sessions, findings, shardsBehind } = await withDeployment(options.dataDir, (deployment) =>
    withProgress((onProgress) => verify(deployment, onProgress)),
  );
  const faults = [...shardsBehind.map(describeBehind), ...findings.map(describe)];
  const ok = faults.length === 0;
  const verdict = `Checked ${count(sessions, 'session')}: ${ok ? 'the log and Postgres agree' : count(faults.length, 'fault')}.`;
  printResult(options, { ok, sessions, shards_behind: shardsBehind, findings }, [...faults, verdict].join('\n'));
  if (!ok) process.exitCode = 1;
}

export async function rebuildCommand(options: GlobalOptions & { force?: boolean }): Promise<void> {
  await withDeployment(options.dataDir, (deployment) =>
    withProgress(async (onProgress) => {
      if (!options.force && (await hasSessions(deployment.database))) {
        const { findings, shardsBehind } = await verify(deployment, onProgress);
        const losses = findings.filter((finding) => isRepairable(finding) || finding.kind === 'forked');
        const reasons = [...shardsBehind.map(describeBehind), ...losses.map(describe)];
        if (reasons.length > 0) {
          throw new Error(
            ['Postgres is ahead of the log, and a rebuild would drop the only copy of that.', ...reasons].join('\n'),
          );
        }
      }
      await rebuild(deployment, onProgress);
    }),
  );
  printResult(options, { rebuilt: true }, 'Rebuilt the projection from the log.');
}

export async function repairCommand(options: GlobalOptions): Promise<void> {
  const repaired = await withDeployment(options.dataDir, (deployment) =>
    withProgress((onProgress) => repair(deployment, { thorough: true }, onProgress)),
  );
  printResult(options, repaired, summary(repaired));
  if (repaired.findings.length > 0) process.exitCode = 1;
}

/** After a power cut, the log can be behind Postgres. A session that is beyond repair keeps no other from being served. */
export async function repairBeforeServing(env: Env, signal: AbortSignal): Promise<void> {
  const isBehind = () =>
    withConnections(env, async (connections) => (await shardsBehind(await openLog(connections))).length > 0);
  if (!(await waitFor('NATS and Postgres', createLogger(readSettings(env).logLevel), signal, isBehind))) return;

  printProgress('The log has lost commits that Postgres has, as after a power cut. Repairing it.');
  const repaired = await withConnections(env, async (connections) => {
    const deployment = await openLog(connections);
    return withProgress((onProgress) => repair(deployment, { thorough: false }, onProgress));
  });
  if (repaired.findings.some(({ kind }) => kind === 'forked')) throw new Error(summary(repaired));
  printProgress(summary(repaired));
}

function summary({ sessions, commits, rebuilt, findings }: Repaired): string {
  const restored =
    commits > 0
      ? `Restored ${count(commits, 'commit')} of ${count(sessions, 'session')} to the log.`
      : 'There was nothing to restore to the log.';
  return [restored, ...(rebuilt ? ['Rebuilt the projection.'] : []), ...findings.map(describe)].join('\n');
}
