import { setTimeout as sleep } from 'node:timers/promises';
import { newSessions, nextEvents } from '../load/events.mjs';
import { forAll } from '../load/measure.mjs';
import { usageOf } from '../systems/processes.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { using, withClient } from './compared.mjs';
import { rebuild, storedBytes } from './scaling.mjs';
import { fill, replay } from './workloads.mjs';

/** What has no peer to be compared with. */
export async function measureAlone({ unratedRounds, seconds, sessions, readers, idleSeconds, record }) {
  await using(await startSessionlog(), (system) =>
    withClient(system, async (client) => {
      const written = await fill(system, client, 16, sessions / 20, 1);
      const events = written.length * written[0].sent;
      record('bytes_per_event_written_singly', await storedBytes(system, events));
      record('rebuild_written_singly', await rebuild(system, events));
      for (let round = 0; round < unratedRounds; round++)
        record('replay_written_singly', await replay(system, client, seconds, written));
    }),
  );
  await using(await startSessionlog(), async (system) => {
    record(
      `memory_with_${readers}_idle_readers`,
      await withClient(system, (client) => idleReaders(system, client, readers, idleSeconds)),
    );
  });
}

/** Each on a session of its own, which is the dearest case. */
async function idleReaders(system, client, count, seconds) {
  const sessions = newSessions(count);
  await forAll(sessions, 32, async (session) => {
    await client.send(system.append(session, nextEvents(session, 1)));
    await client.follow(system.follow(session), () => undefined);
  });
  const before = usageOf(system.pids).node;
  if (!before) return {};
  // Memory rises and falls with garbage collection, so one reading says little.
  const readings = [];
  while (readings.length < seconds) {
    await sleep(1000);
    readings.push(usageOf(system.pids, { withMemory: true }).node);
  }
  return {
    node_mib: Math.max(...readings.map(({ memoryMib }) => memoryMib)),
    node_cores: (readings.at(-1).cpuSeconds - before.cpuSeconds) / seconds,
  };
}
