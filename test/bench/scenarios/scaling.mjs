import { checkReadBack, nextEvents } from '../load/events.mjs';
import { closedLoop } from '../load/measure.mjs';
import { usageOf } from '../systems/processes.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { alternate, using, withClient } from './compared.mjs';
import { fill, replay } from './workloads.mjs';

/** Two deployments side by side, one with ten times the data of the other. They are measured in turn. */
export async function compareSizes({ rounds, unratedRounds, seconds, sessions, rebuiltEvents, record }) {
  await twoSizes(async (sides) => {
    for (const side of sides) side.long = await fill(side.system, side.client, 10 * side.times, 10_000, 20);
    for (const { system } of sides) await system.settleAll();
    await alternate(sides, rounds, async ({ system, client, times, long }) =>
      record(`replay_with_${times * 100_000}_events`, await replay(system, client, seconds, long)),
    );
    const [, large] = sides;
    record('bytes_per_event_in_batches_of_20', await storedBytes(large.system, 1_000_000));
    const rebuilt = sides.find(({ times }) => times * 100_000 === rebuiltEvents);
    record('rebuild_batches_of_20', await rebuild(rebuilt.system, rebuiltEvents));
    for (const { system, client, long } of sides) await checkReadBack(system, client, long.slice(0, 10));

    for (const side of sides) {
      side.one = await fill(side.system, side.client, 1, 10_000 * side.times, 20);
      side.many = await fill(side.system, side.client, (sessions / 10) * side.times, 1, 1);
    }
    const { node } = usageOf(large.system.pids, { withMemory: true });
    record(`memory_with_${sessions}_sessions`, { node_mib: node?.memoryMib });

    await alternate(sides, unratedRounds, async ({ system, client, times, one, many }) => {
      for (const [size, chosen] of [
        [`${10_000 * times}_events`, one],
        [`${many.length}_sessions`, many],
      ]) {
        record(`one_page_at_${size}`, await replay(system, client, seconds / 4, chosen, { limit: 100, workers: 1 }));
        record(`one_append_at_${size}`, await oneAtATime(system, client, seconds / 4, chosen));
      }
    });
  });
}

export function twoSizes(work) {
  const open = async (times, next) =>
    using(await startSessionlog(), (system) => withClient(system, (client) => next({ system, client, times })));
  return open(1, (small) => open(10, (large) => work([small, large])));
}

/** Strides through the sessions, so that most are not in any cache. */
function oneAtATime(system, client, seconds, sessions) {
  let turn = sessions[0].sent;
  return closedLoop(system, {
    workers: 1,
    seconds,
    async step() {
      const session = sessions[(turn += 7919) % sessions.length];
      await client.send(system.append(session, nextEvents(session, 1)));
      return 1;
    },
  });
}

export async function storedBytes(system, events) {
  const { rows } = await system.database.query(
    "SELECT pg_total_relation_size('commits') + pg_total_relation_size('sessions') AS bytes",
  );
  return { jetstream: (await system.logState()).bytes / events, postgres: rows[0].bytes / events };
}

export async function rebuild(system, events) {
  const { seconds, profile } = await system.run('rebuild');
  await system.settleAll();
  return { per_second: events / seconds, profile };
}
