import { checkReadBack, MARKER, newSessions, nextEvents } from '../load/events.mjs';
import { closedLoop, forAll, latencies, until } from '../load/measure.mjs';

export async function createSessions(system, client, count) {
  const sessions = newSessions(count);
  if (system.create) await forAll(sessions, 16, (session) => client.send(system.create(session)));
  return sessions;
}

/** New sessions of `events` events, written `batch` at a time and interleaved, as live traffic would leave them. */
export async function fill(system, client, count, events, batch) {
  const sessions = await createSessions(system, client, count);
  await forAll(sessions, 64, async (session) => {
    while (session.sent < events) await client.send(system.append(session, nextEvents(session, batch)));
  });
  await system.settle?.();
  return sessions;
}

/** Gives each chat messages until it has `count`, one to a request. */
export function sayEach(system, client, chats, count) {
  return forAll(chats, 64, async (chat) => {
    while (chat.sent < count) {
      const [text] = nextEvents(chat, 1);
      const events = [{ type: 'message', role: chat.sent % 2 ? 'user' : 'assistant', data: JSON.parse(text) }];
      await client.send(system.call(chat, 'POST', '/events', { events }));
    }
  });
}

/** `system.call`, sent and its answer parsed. */
export const caller =
  (system, client) =>
  (...request) =>
    client.json(system.call(...request));

/** The first second warms up. Its p99 stands apart, so that a slow start is neither hidden nor taken for the rule. */
export function warmLatencies(deliveries) {
  const warmAt = deliveries[0].at + 1000;
  const of = (isWarm) => latencies(deliveries.filter(({ at }) => at >= warmAt === isWarm).map(({ tookMs }) => tookMs));
  return { ...of(true), first_second_p99_ms: of(false).p99_ms };
}

/** 64 writers. The unit is one event. */
export async function appends(system, client, seconds, { batch = 1, sessionCount = 64, durability, keyed } = {}) {
  const sessions = await createSessions(system, client, sessionCount);
  const result = await closedLoop(system, {
    workers: 64,
    seconds,
    async step(worker) {
      const session = sessions[worker % sessionCount];
      const key = keyed && `key-${session.sent}`;
      await client.send(system.append(session, nextEvents(session, batch), { durability, key }));
      return batch;
    },
  });
  await checkReadBack(system, client, sessions, { ordered: sessionCount === 64 });
  return result;
}

/** Readers page through one session after another. The unit is one event. */
export function replay(system, client, seconds, sessions, { limit = 500, workers = 16 } = {}) {
  let taken = 0;
  const begin = () => ({ session: sessions[taken++ % sessions.length], cursor: '', read: 0 });
  const readers = Array.from({ length: workers }, begin);
  return closedLoop(system, {
    workers,
    seconds,
    async step(worker) {
      const reader = readers[worker];
      const { chunks } = await client.send(system.page(reader.session, reader.cursor, limit));
      const events = countEvents(chunks);
      const end = Buffer.concat(chunks.slice(-2).map((chunk) => chunk.subarray(-200))).toString();
      const [, cursor, hasMore] = /"next_cursor":"([^"]*)","has_more":(\w+)}$/.exec(end);
      Object.assign(reader, { cursor, read: reader.read + events });
      if (hasMore === 'true') return events;
      if (reader.read !== reader.session.sent)
        throw new Error(`Replayed ${reader.read} of ${reader.session.sent} events`);
      readers[worker] = begin();
      return events;
    },
  });
}

/** 100 sessions, each with a writer and 10 readers. The unit is one delivery, and the clock waits for the last. */
export async function fanout(system, client, seconds) {
  const sessions = await createSessions(system, client, 100);
  const readers = sessions.flatMap((session) => Array.from({ length: 10 }, () => ({ session, received: 0 })));
  await forAll(readers, 32, (reader) =>
    client.follow(system.follow(reader.session), (chunk) => (reader.received += countEvents([chunk]))),
  );
  const result = await closedLoop(system, {
    workers: sessions.length,
    seconds,
    async step(worker) {
      await client.send(system.append(sessions[worker], nextEvents(sessions[worker], 1)));
      return readers.length / sessions.length;
    },
    finish: () =>
      until(
        () => readers.every(({ session, received }) => received === session.sent),
        'each delivery, exactly once',
        60_000,
      ),
  });
  await checkReadBack(system, client, sessions);
  return result;
}

const MARKER_BYTE = MARKER.charCodeAt(0);

export function countEvents(chunks) {
  let count = 0;
  for (const chunk of chunks) {
    for (let at = chunk.indexOf(MARKER_BYTE); at !== -1; at = chunk.indexOf(MARKER_BYTE, at + 1)) count += 1;
  }
  return count;
}
