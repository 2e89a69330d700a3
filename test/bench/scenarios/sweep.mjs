import { deepStrictEqual, strictEqual } from 'node:assert';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkReadBack, nextEvents } from '../load/events.mjs';
import { forAll, latencies, openLoop, timed, until } from '../load/measure.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { using, withClient } from './compared.mjs';
import { appends, fill } from './workloads.mjs';

const [EVENTS, EVENTS_A_COMMIT] = [40, 10];
const PURGES_AT_ONCE = 8;
const BARE = 'BARE';
const WITH_SUBJECTS = { subjects_filter: '>' };

const SWEPT = `
  SELECT WHERE NOT EXISTS (SELECT FROM disposals WHERE NOT done)
    AND (SELECT count(*) FROM sessions WHERE removed_through = ${EVENTS}) = $1`;

/** One tenant's sessions all fall due at once. Then as many subjects are purged with nothing around that. */
export async function measureSweep({ sweptSessions: count, record }) {
  await using(await startSessionlog(), (system) =>
    withClient(system, async (client) => {
      // A process that has just started would fall behind the appends' fixed rate.
      await appends(system, client, 3);
      const expiring = await system.asTenant('expiring');
      const before = await system.logState(WITH_SUBJECTS);
      await fill(expiring, client, count, EVENTS, EVENTS_A_COMMIT);
      const after = await system.logState(WITH_SUBJECTS);
      const names = Object.keys(after.subjects).filter((name) => !(name in before.subjects));
      const messageBytes = Math.round((after.bytes - before.bytes) / (after.messages - before.messages));
      const writers = await fill(system, client, 64, 1, 1);
      await system.settleAll();

      const swept = await whileAppending(system, client, writers, count, async () => {
        await client.send(expiring.setPolicy({ retention: { message_ttl_days: 1e-9, prune_grace_hours: 0 } }));
        await client.send(expiring.sweep());
        const isSwept = async () => (await system.database.query(SWEPT, [count])).rowCount === 1;
        await until(() => sleep(100).then(isSwept), 'the sweep', 900_000);
      });
      // Each session keeps the one commit that records its prune.
      const { subjects: left } = await system.logState(WITH_SUBJECTS);
      deepStrictEqual(
        names.map((name) => left[name]),
        new Array(count).fill(1),
      );
      record('sweep', { ...swept.work, events_per_second: EVENTS * swept.work.per_second });
      record('append_during_sweep', swept.appends);

      await system.settleAll();
      const purge = await fillBareStream(system, before, names, messageBytes);
      const purged = await whileAppending(system, client, writers, count, purge);
      record('bare_purges', purged.work);
      record('append_during_bare_purges', purged.appends);
      await checkReadBack(system, client, writers, { ordered: false });
    }),
  );
}

/** Times `work` while another tenant appends 500 times a second. */
async function whileAppending(system, client, writers, units, work) {
  let done = false;
  const tookMs = [];
  const append = async (turn) => {
    const [session, at] = [writers[turn % writers.length], performance.now()];
    await client.send(system.append(session, nextEvents(session, 1)));
    tookMs.push(performance.now() - at);
  };
  const [figures] = await Promise.all([
    timed(system, () => work().then(() => ({ units }))).finally(() => (done = true)),
    openLoop(500, () => done, append),
  ]);
  return { work: figures, appends: latencies(tookMs) };
}

/** Lays a stream out as the log is before its purges, and returns the function that does them. */
async function fillBareStream(system, before, names, messageBytes) {
  const [manager, stream] = [await system.nats.jetstreamManager(), system.nats.jetstream()];
  await manager.streams.add({ name: BARE, subjects: ['bare.>'] });
  const [subjects, commits, payload] = [
    names.map((name) => `bare.${name}`),
    EVENTS / EVENTS_A_COMMIT,
    randomBytes(messageBytes),
  ];
  // A purge costs more in a longer stream, so this one too begins with what the warming up wrote.
  const earlier = Object.entries(before.subjects).flatMap(([name, count]) => new Array(count).fill(`bare.${name}`));
  const filler = randomBytes(Math.round(before.bytes / before.messages));
  await forAll(earlier, 64, (subject) => stream.publish(subject, filler));
  await forAll(subjects, 64, async (subject) => {
    for (let commit = 0; commit < commits; commit++) await stream.publish(subject, payload);
  });
  const kept = new Map();
  await forAll(subjects, 64, async (subject) => kept.set(subject, (await stream.publish(subject, 'pruned')).seq));

  return () =>
    forAll(subjects, PURGES_AT_ONCE, async (filter) => {
      const { purged } = await manager.streams.purge(BARE, { filter, seq: kept.get(filter) });
      strictEqual(purged, commits);
    });
}
