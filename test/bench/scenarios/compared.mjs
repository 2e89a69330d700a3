import { headers } from 'nats';
import { LoadClient } from '../load/client.mjs';
import { checkReadBack, eventData } from '../load/events.mjs';
import { closedLoop } from '../load/measure.mjs';
import { RATIOS } from '../report.mjs';
import { startDurableStreams } from '../systems/durable-streams.mjs';
import { startPostgresBaseline } from '../systems/postgres.mjs';
import { startRedisPeer } from '../systems/redis.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { answers, chunkToReader } from './answers.mjs';
import { openChat } from './open-chat.mjs';
import { appendToTail } from './tail.mjs';
import { appends, fanout, fill, replay } from './workloads.mjs';

const IN_A_RATIO = new Set(Object.values(RATIOS).flat());
const longSessions = new WeakMap();

/** Both page sizes read the same 16 sessions. */
async function replayLong(system, client, seconds, limit) {
  if (!longSessions.has(system)) {
    longSessions.set(system, await fill(system, client, 16, 10_000, 20));
    await checkReadBack(system, client, longSessions.get(system));
  }
  return replay(system, client, seconds, longSessions.get(system), { limit });
}

export const workloads = {
  append: (...given) => appends(...given),
  append_synced: (...given) => appends(...given, { durability: 'projected' }),
  append_keyed: (...given) => appends(...given, { keyed: true }),
  append_one_session: (...given) => appends(...given, { sessionCount: 1 }),
  replay: (...given) => replayLong(...given, 500),
  replay_pages_of_100: (...given) => replayLong(...given, 100),
  open_chat: openChat,
  answers,
  answers_as_events: (...given) => answers(...given, { asEvents: true }),
  fanout,
  batch: (...given) => appends(...given, { batch: 50 }),
  jetstream_ceiling: (system, _, seconds) => barePublishes(system, seconds),
};

/** These run at a fixed rate, so they have latencies and no cost to compare. */
const paced = {
  append_to_tail_idle: (...given) => appendToTail(...given, 50),
  append_to_tail_at_1000_per_second: (...given) => appendToTail(...given, 1000),
  chunk_to_reader: chunkToReader,
};
const everything = { ...workloads, ...paced };

/** Each with what warms it up, and what it can do. */
const systems = [
  ['sessionlog', startSessionlog, appends, Object.keys(everything)],
  ['postgres', startPostgresBaseline, appends, ['append', 'replay', 'replay_pages_of_100', 'open_chat']],
  ['redis', startRedisPeer, answers, ['answers', 'chunk_to_reader']],
  ['durable_streams_dev', startDurableStreams, appends, ['append', 'fanout', 'batch']],
];

export const COMPARED = systems.flatMap(([name, , , offered]) => offered.map((workload) => `${workload}/${name}`));

/**
 * One system at a time, and each round begins with another. With `restart` each is freshly started and empty in every
 * round. Without, it is started once, and stands idle while the others have their turns.
 */
export async function compareSystems({ rounds, unratedRounds, seconds, restart, chosen, record }) {
  const running = new Map();
  const stopAll = async () => {
    for (const [name, system] of running) if (running.delete(name)) await system.stop();
  };
  try {
    for (let turn = 0; turn < rounds * systems.length; turn++) {
      const round = Math.floor(turn / systems.length);
      const [name, start, warmUp, offered] = systems[(round + turn) % systems.length];
      const isDue = (measure) =>
        chosen.includes(measure) && (round >= rounds - unratedRounds || IN_A_RATIO.has(measure));
      const due = offered.filter((workload) => isDue(`${workload}/${name}`));
      if (due.length === 0) continue;
      const isNew = !running.has(name);
      if (isNew) running.set(name, await start());
      const system = running.get(name);
      const run = async (work, forSeconds) => ({
        ...(await withClient(system, (client) => work(system, client, forSeconds))),
        ...(await leftOver(system)),
      });

      // A process that has just started takes about four seconds to reach its steady rate.
      if (isNew) await run(warmUp, 3);
      for (const workload of due) record(`${workload}/${name}`, await run(everything[workload], seconds));
      if (restart) await stopAll();
    }
  } finally {
    await stopAll();
  }
}

/** What the search index and the feed have yet to do must not fall into the next measurement, which may be a peer's. */
async function leftOver(system) {
  if (!system.settleAll) return {};
  const startedAt = performance.now();
  await system.settleAll();
  return { left_over_ms: performance.now() - startedAt };
}

/** Each round has the other side go first. */
export async function alternate(sides, rounds, measure) {
  for (let round = 0; round < rounds; round++) {
    for (const side of round % 2 === 0 ? sides : sides.toReversed()) await measure(side);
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
  const result = await closedLoop(system, {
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
  await manager.streams.delete('CEILING');
  return result;
}
