import { checkReadBack, nextEvents } from '../load/events.mjs';
import { followFrames } from '../load/frames.mjs';
import { forAll, openLoop, timed, until } from '../load/measure.mjs';
import { fill, warmLatencies } from './workloads.mjs';

/** From just before the request is sent until its event reaches a reader. The CPU tells how near the process is to its limit. */
export async function appendToTail(system, client, seconds, perSecond) {
  const sessions = await fill(system, client, 64, 1, 1);
  const sentAt = new Map();
  const deliveries = [];
  await forAll(sessions, 16, (session) =>
    followFrames(client, system.follow(session), (_, { data }) => {
      const at = sentAt.get(`${session.name} ${data?.n}`);
      if (at) deliveries.push({ at, tookMs: performance.now() - at });
    }),
  );
  const append = (turn) => {
    const session = sessions[turn % sessions.length];
    const request = system.append(session, nextEvents(session, 1));
    sentAt.set(`${session.name} ${session.sent}`, performance.now());
    return client.send(request);
  };
  const cost = await timed(system, async () => {
    await openLoop(perSecond, (ms) => ms > (1 + seconds) * 1000, append);
    return { units: sentAt.size };
  });
  await until(() => deliveries.length === sentAt.size, 'every event to be delivered', 30_000);
  await checkReadBack(system, client, sessions, { ordered: false });
  return { ...warmLatencies(deliveries), ...cost };
}
