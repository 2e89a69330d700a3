import type { ClientBase } from 'pg';
import { notices, reaches, storedHash } from '#log';
import { type Finding, isRepairable } from './diagnosis';
import { catchUp, rebuild } from './rebuild';
import { Republisher } from './republish';
import { type Deployment, eachAtOnce, holding, type OnProgress, pausingDisposals, shardsBehind } from './shards';
import { type Fault, inspectSession, inspectShard } from './verify';

const SESSIONS_AT_ONCE = 8;

/**
 * A checkpoint that no log reaches. While a shard has it, writes are refused and nothing is destroyed, however far a
 * repair has come when it is interrupted.
 */
const FENCE = 2 ** 52;

export interface Repaired {
  /** How many had commits published again, and how many commits those were. */
  sessions: number;
  commits: number;
  rebuilt: boolean;
  /** What is left. With a fork among them, its shard still refuses writes. */
  findings: Finding[];
}

/** Without `thorough`, it reads only the shards that have lost their end. */
export async function repair(
  deployment: Deployment,
  { thorough }: { thorough: boolean },
  onProgress: OnProgress,
): Promise<Repaired> {
  const { database, log } = deployment;
  const repaired: Repaired = { sessions: 0, commits: 0, rebuilt: false, findings: [] };
  const behind = await shardsBehind(deployment);
  let mustRebuild = false;

  for (const shard of behind) {
    // A projector lets go of a shard that is behind. Another repair may have had it meanwhile.
    await holding(database, shard, { wait: true }, async (client) => {
      if (await reaches(log.stream(shard), await database.checkpoint(shard))) return;
      if (!(await repairShard(deployment, client, shard, repaired, onProgress))) mustRebuild = true;
    });
  }

  // A rebuild would drop the last copy of whatever the other shards have lost.
  const others = thorough || mustRebuild ? [...log.streams.keys()].filter((shard) => !behind.includes(shard)) : [];
  if (others.length > 0) await catchUp(deployment, onProgress);
  for (const shard of others) {
    const { faults } = await inspectShard(deployment, shard, { frozen: false }, onProgress);
    let sound = !faults.some(({ finding }) => finding.kind === 'misprojected');
    if (faults.some(({ finding }) => isRepairable(finding))) {
      const outcome = await holding(database, shard, { wait: false }, (client) =>
        repairShard(deployment, client, shard, repaired, onProgress),
      );
      if (outcome === null)
        throw new Error(`Shard ${shard} is in use. Stop the services, then run "sessionlog repair" again.`);
      sound = outcome.result;
    } else {
      noteLeft(repaired, faults);
    }
    mustRebuild ||= !sound;
  }

  if (mustRebuild && !repaired.findings.some(({ kind }) => kind === 'forked')) {
    await rebuild(deployment, onProgress);
    repaired.rebuilt = true;
  }
  log.bus.notify(notices.recheckLog);
  return repaired;
}

function noteLeft(repaired: Repaired, faults: readonly Fault[]): void {
  for (const { finding } of faults) if (finding.kind !== 'misprojected') repaired.findings.push(finding);
}

/** False if the rows cannot be trusted as they are. The fence then stays up until a rebuild. */
async function repairShard(
  deployment: Deployment,
  client: ClientBase,
  shard: number,
  repaired: Repaired,
  onProgress: OnProgress,
) {
  const { database, log } = deployment;
  const stream = log.stream(shard);
  const wasInterrupted = (await database.checkpoint(shard))?.position === FENCE;
  await pausingDisposals(database, () =>
    client.query('UPDATE checkpoints SET position = $2, rebuild_until = $2::bigint + 1 WHERE shard = $1', [
      shard,
      FENCE,
    ]),
  );
  log.bus.notify(notices.recheckLog);

  const oldEnd = await stream.lastPosition();
  const { faults } = await inspectShard(deployment, shard, { frozen: true }, onProgress);
  const republisher = new Republisher(deployment);
  const left: Fault[] = [];
  let done = 0;
  await eachAtOnce(faults, SESSIONS_AT_ONCE, async (first) => {
    let fault: Fault | null = first;
    if (fault.diagnosis.kind === 'resurrected') {
      await republisher.forget(fault.address, fault.logged);
      fault = await inspectSession(deployment, shard, fault.address, true);
    }
    if (fault?.diagnosis.kind === 'lost') {
      await republisher.restore(fault.address, fault.logged, fault.diagnosis.keptThrough);
      fault = await inspectSession(deployment, shard, fault.address, true);
    }
    if (fault !== first) repaired.sessions += 1;
    if (fault) left.push(fault);
    onProgress(`Restoring the sessions of shard ${shard}`, ++done, faults.length);
  });
  repaired.commits += republisher.commits;
  noteLeft(repaired, left);
  if (wasInterrupted || left.some(({ finding }) => finding.kind !== 'broken')) return false;

  const end = await stream.lastPosition();
  const last = end > 0 ? await stream.at(end) : null;
  await client.query('BEGIN');
  // Positions past the old end have been given out again, so a disposal that names one would destroy the wrong commits.
  await client.query('DELETE FROM disposals WHERE shard = $1 AND position > $2', [shard, oldEnd]);
  await client.query('INSERT INTO disposals SELECT * FROM json_populate_recordset(NULL::disposals, $1)', [
    JSON.stringify(republisher.disposals),
  ]);
  await client.query('UPDATE checkpoints SET position = $2, hash = $3, rebuild_until = 0 WHERE shard = $1', [
    shard,
    end,
    last && storedHash(last.bytes),
  ]);
  await client.query('COMMIT');
  return true;
}
