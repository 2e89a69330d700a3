import { setTimeout as sleep } from 'node:timers/promises';
import { checkReadBack, newSessions, nextEvents } from '../load/events.mjs';
import { forAll, latencies, openLoop, until } from '../load/measure.mjs';
import { usageOf } from '../systems/processes.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { using, withClient } from './compared.mjs';
import { rebuild, storedBytes } from './scaling.mjs';
import { fill, replay } from './workloads.mjs';

/** What has no peer to be compared with. */
export async function measureAlone({ rounds, seconds, sessions, readers, idleSeconds, record }) {
  await using(await startSessionlog({ SESSIONLOG_SWEEP_SECONDS: '1' }), async (system) => {
    const run = (work) => withClient(system, (client) => work(system, client));

    await run(async (_, client) => {
      const written = await fill(system, client, 16, sessions / 20, 1);
      const events = written.length * written[0].sent;
      record('bytes_per_event_written_singly', await storedBytes(system, events));
      record('rebuild_written_singly', await rebuild(system, events));
      for (let round = 0; round < rounds; round++)
        record('replay_written_singly', await replay(system, client, seconds, written));
    });
    for (let round = 0; round < rounds; round++) {
      record('append_to_tail_idle', await run((...given) => appendToTail(...given, 50, seconds / 2)));
      record('append_to_tail_at_1000_per_second', await run((...given) => appendToTail(...given, 1000, seconds)));
    }
    await run((...given) => sweep(...given, sessions / 20, record));
  });
  await using(await startSessionlog(), async (system) => {
    record(
      `memory_with_${readers}_idle_readers`,
      await withClient(system, (client) => idleReaders(system, client, readers, idleSeconds)),
    );
  });
}

/** From just before the request is sent until its event reaches a reader. */
async function appendToTail(system, client, perSecond, seconds) {
  const sessions = await fill(system, client, 64, 1, 1);
  const sentAt = new Map();
  const tookMs = [];
  await forAll(sessions, 16, (session) => {
    let unread = '';
    return client.follow(system.follow(session), (chunk) => {
      const frames = (unread + chunk).split('\n\n');
      unread = frames.pop();
      for (const frame of frames) {
        const at = sentAt.get(`${session.name} ${/"n":(\d+)/.exec(frame)?.[1]}`);
        if (at) tookMs.push(performance.now() - at);
      }
    });
  });
  await openLoop(
    perSecond,
    (ms) => ms > seconds * 1000,
    (turn) => {
      const session = sessions[turn % sessions.length];
      const request = system.append(session, nextEvents(session, 1));
      sentAt.set(`${session.name} ${session.sent}`, performance.now());
      return client.send(request);
    },
  );
  await until(() => tookMs.length === sentAt.size, 'every event to be delivered', 30_000);
  await checkReadBack(system, client, sessions, { ordered: false });
  return latencies(tookMs);
}

/** One tenant's sessions all fall due at once, while another's get 500 appends a second. */
async function sweep(system, client, count, record) {
  const expiring = await system.asTenant('expiring');
  await fill(expiring, client, count, 40, 10);
  const writers = await fill(system, client, 64, 1, 1);
  await client.send(expiring.setPolicy({ retention: { message_ttl_days: 1e-9, prune_grace_hours: 0 } }));

  const purged = async () =>
    Number((await system.database.query('SELECT count(*) FROM disposals WHERE done')).rows[0].count);
  const startedAt = performance.now();
  let seconds;
  const swept = until(() => sleep(100).then(async () => (await purged()) >= count), 'the sweep').finally(
    () => (seconds = (performance.now() - startedAt) / 1000),
  );
  const tookMs = [];
  const writing = openLoop(
    500,
    () => seconds,
    async (turn) => {
      const [session, at] = [writers[turn % writers.length], performance.now()];
      await client.send(system.append(session, nextEvents(session, 1)));
      tookMs.push(performance.now() - at);
    },
  );
  await Promise.all([swept, writing]);
  await checkReadBack(system, client, writers, { ordered: false });
  record('sweep', { sessions_per_second: count / seconds, events_per_second: (40 * count) / seconds });
  record('append_during_sweep', latencies(tookMs));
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
