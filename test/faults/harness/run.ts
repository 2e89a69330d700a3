import { Random } from '../../simulation/random';
import { check } from './checker';
import type { Deployment } from './deployment';
import { type Fault, inflict, victimOf } from './nemesis';
import { differencesFromRebuild } from './projection';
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
  expect(workload.records.flatMap(check).slice(0, 20)).toEqual([]);

  const { rows, verified, dropped, added } = await differencesFromRebuild(deployment);
  expect({ dropped: dropped.slice(0, 5), added: added.slice(0, 5) }).toEqual({ dropped: [], added: [] });
  expect(verified).toMatchObject({ code: 0 });
  return { ...figuresOf(workload), rowsCompared: rows };
}

/** Two at a time, so that one often strikes during the recovery from the other. Some session moves on between pairs. */
export async function inflictAll(deployment: Deployment, workload: Workload, faults: Fault[], seed: number) {
  const random = new Random(seed);
  for (let at = 0; at < faults.length; at += 2) {
    const pair = faults.slice(at, at + 2);
    const victims = [];
    for (const { role } of pair) victims.push(await victimOf(deployment, role, random));
    const strike = (index: number) => pair[index] && inflict(victims[index], pair[index]);
    if (victims[0] === victims[1]) await strike(0).then(() => strike(1));
    else await Promise.all([strike(0), strike(1)]);
    await workload.progress(workload.records.length / 2);
  }
}

function figuresOf({ records, tally }: Workload) {
  const appends = records.flatMap((record) => record.appends);
  const acknowledged = appends.filter(({ firstSeq }) => firstSeq !== undefined);
  const items = records.flatMap(({ readings }) => readings.flatMap((reading) => reading.items));
  return {
    appendsAcknowledged: acknowledged.length,
    eventsAcknowledged: acknowledged.reduce((sum, { count }) => sum + count, 0),
    ...tally,
    leasesGranted: records.flatMap(({ grants }) => grants).length,
    displacedWritesRefused: appends.filter(({ refusal }) => refusal === 'SESSION_TAKEN_OVER').length,
    eventsRead: items.filter((item) => 'seq' in item).length,
    gapsReported: items.filter((item) => 'missing' in item).length,
  };
}
