import { headers } from 'nats';
import { LoadClient } from '../load/client.mjs';
import { checkReadBack, eventData } from '../load/events.mjs';
import { closedLoop } from '../load/measure.mjs';
import { startDurableStreams } from '../systems/durable-streams.mjs';
import { startPostgresBaseline } from '../systems/postgres.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { appends, fanout, fill, replay } from './workloads.mjs';

const longSessions = new WeakMap();

/** Both page sizes read the same 16 sessions. */
async function replayLong(system, client, seconds, limit) {
  if (!longSessions.has(system)) {
    longSessions.set(system, await fill(system, client, 16, 10_000, 20));
    await checkReadBack(system, client, longSessions.get(system));
  }
  return replay(system, client, seconds, longSessions.get(system), { limit });
}

const workloads = {
  append: (...given) => appends(...given),
  append_synced: (...given) => appends(...given, { durability: 'projected' }),
  append_keyed: (...given) => appends(...given, { keyed: true }),
  append_one_session: (...given) => appends(...given, { sessionCount: 1 }),
  replay: (...given) => replayLong(...given, 500),
  replay_pages_of_100: (...given) => replayLong(...given, 100),
  fanout,
  batch: (...given) => appends(...given, { batch: 50 }),
  jetstream_ceiling: (system, _, seconds) => barePublishes(system, seconds),
};

const systems = [
  ['sessionlog', startSessionlog, Object.keys(workloads)],
  ['durable_streams', startDurableStreams, ['append', 'fanout', 'batch']],
  ['postgres', startPostgresBaseline, ['append', 'replay', 'replay_pages_of_100']],
];

/** One system at a time, each freshly started and empty. Each round begins with another. */
export async function compareSystems({ rounds, seconds, wanted, record }) {
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < systems.length; turn++) {
      const [name, start, offered] = systems[(round + turn) % systems.length];
      const chosen = offered.filter((workload) => wanted(`${workload}/${name}`));
      if (chosen.length === 0) continue;
      await using(await start(), async (system) => {
        // Long enough for the JIT compiler to have done most of its work, in every system alike.
        await withClient(system, (client) => appends(system, client, 1.5));
        for (const workload of chosen) {
          record(
            `${workload}/${name}`,
            await withClient(system, (client) => workloads[workload](system, client, seconds)),
          );
        }
      });
    }
  }
}

export async function using(system, work) {
  try {
    return await work(system);
  } finally {
    await system.stop();
  }
}

export async function withClient(system, work) {
  const client = new LoadClient(system.url);
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}

/** Conditional publishes from the load generator straight to JetStream, with nothing else: the ceiling. */
async function barePublishes(system, seconds) {
  const manager = await system.nats.jetstreamManager();
  await manager.streams.add({ name: 'CEILING', subjects: ['ceiling.*'] });
  const positions = new Array(64).fill(0);
  const payload = Buffer.from(eventData(1));
  return closedLoop(system, {
    workers: positions.length,
    seconds,
    async step(worker) {
      const condition = headers();
      condition.append('Nats-Expected-Last-Subject-Sequence', String(positions[worker]));
      const { seq, error } = (
        await system.nats.request(`ceiling.${worker}`, payload, { headers: condition, timeout: 5000 })
      ).json();
      if (error) throw new Error(error.description);
      positions[worker] = seq;
      return 1;
    },
  });
}
