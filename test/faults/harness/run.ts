import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { Random } from '../../simulation/random';
import { check, checkPledge } from './checker';
import type { Deployment } from './deployment';
import { DAMAGES } from './damages';
import { type Fault, inflict, type SignalFault, victimOf } from './nemesis';
import { differencesFromRebuild, settled } from './projection';
import { startWorkload, type Workload } from './workload';

/** Runs `disturb` while the workload runs, then checks all that the clients were told, and the projection. */
export async function underLoad(deployment: Deployment, seed: number, disturb: (workload: Workload) => Promise<void>) {
  const workload = await startWorkload(deployment, seed);
  try {
    await workload.progress();
    await disturb(workload);
    await deployment.ready();
    await workload.progress();
    await workload.finish();
  } finally {
    workload.abandon();
  }
  expect([...workload.records.flatMap(check), ...workload.pledges.flatMap(checkPledge)].slice(0, 20)).toEqual([]);

  const { rows, verified, dropped, added } = await differencesFromRebuild(deployment);
  expect(verified).toMatchObject({ code: 0 });
  expect({ dropped: dropped.slice(0, 5), added: added.slice(0, 5) }).toEqual({ dropped: [], added: [] });
  const sessionsMended = deployment.services.flatMap(
    (service) => service.output().match(/Mended a session/g) ?? [],
  ).length;
  return { ...figuresOf(workload), sessionsMended, rowsCompared: rows };
}

/**
 * Signals go two at a time, so that one often strikes during the recovery from the other. Some session moves on between
 * pairs. A damage begins once the stores agree, and the next pair of signals strikes while it is being mended.
 */
export async function inflictAll(deployment: Deployment, workload: Workload, faults: Fault[], seed: number) {
  const random = new Random(seed);
  const memory = {};
  let rotten = false;
  const mended = async () => {
    await settled(deployment);
    // If NATS still counts the damaged message, only the scrub finds it, in its own time.
    if (rotten) expect(await deployment.cli('repair')).toMatchObject({ code: 0 });
  };
  for (const rest = [...faults]; rest.length > 0;) {
    const [next] = rest;
    if (process.env.FAULT_LOGS)
      appendFileSync(
        join(deployment.logs, 'faults.log'),
        `${new Date().toISOString()} ${JSON.stringify(rest.slice(0, 2))}\n`,
      );
    if ('damage' in next) {
      await mended();
      await DAMAGES[next.damage]({ deployment, workload, random, memory });
      rotten = next.damage === 'damagedBlock';
      rest.shift();
      continue;
    }
    const pair = rest.splice(0, rest[1] && 'signal' in rest[1] ? 2 : 1) as SignalFault[];
    const victims = [];
    for (const { role } of pair) victims.push(await victimOf(deployment, role, random));
    const strike = (index: number) => pair[index] && inflict(victims[index], pair[index]);
    if (victims[0] === victims[1]) await strike(0).then(() => strike(1));
    else await Promise.all([strike(0), strike(1)]);
    await workload.progress(workload.records.length / 2);
  }
  await mended();
}

function figuresOf({ records, pledges, tally }: Workload) {
  const appends = records.flatMap((record) => record.appends);
  const acknowledged = appends.filter(({ firstSeq }) => firstSeq !== undefined);
  const items = records.flatMap(({ readings }) => readings.flatMap((reading) => reading.items));
  return {
    appendsAcknowledged: acknowledged.length,
    eventsAcknowledged: acknowledged.reduce((sum, { count }) => sum + count, 0),
    ...tally,
    leasesGranted: records.flatMap(({ grants }) => grants).length,
    displacedWritesRefused: appends.filter(({ refusal }) => refusal === 'SESSION_TAKEN_OVER').length,
    chunksRead: records.flatMap(({ frames }) => frames.flatMap((frame) => frame['chunks'] ?? [])).length,
    pledges: pledges.length,
    looksAtPledges: pledges.reduce((sum, { found }) => sum + found.length, 0),
    eventsRead: items.filter((item) => 'seq' in item).length,
    gapsReported: items.filter((item) => 'missing' in item).length,
  };
}
