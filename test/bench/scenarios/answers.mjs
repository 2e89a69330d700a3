import { deepStrictEqual } from 'node:assert';
import { EventEmitter, once } from 'node:events';
import { answerWords, newSessions } from '../load/events.mjs';
import { followFrames } from '../load/frames.mjs';
import { closedLoop, forAll, openLoop, until } from '../load/measure.mjs';
import { caller, warmLatencies } from './workloads.mjs';

const [RUNS, CHUNKS, CHUNKS_A_REQUEST] = [64, 500, 10];
const READER_TIMEOUT_MS = 60_000;

/** 64 chats, each with a runner and a reader. The unit is one answer, which is finished once its reader has all of it. */
export async function answers(system, client, seconds, { asEvents = false } = {}) {
  const call = caller(system, client);
  const chats = newSessions(RUNS).map((chat) => ({ ...chat, said: [] }));
  await forAll(chats, 16, async (chat) => (chat.reader = await openReader(system, client, chat, !asEvents)));

  const result = await closedLoop(system, {
    workers: RUNS,
    seconds,
    async step(worker) {
      const chat = chats[worker];
      const words = answerWords(chat.said.length * RUNS + worker, CHUNKS);
      const text = words.join('');
      const { lease } = await call(chat, 'POST', '/lease', { holder: 'runner' });
      for (let first_index = 0; first_index < CHUNKS; first_index += CHUNKS_A_REQUEST) {
        const chunks = words.slice(first_index, first_index + CHUNKS_A_REQUEST);
        await client.send(
          asEvents
            ? system.call(chat, 'POST', '/events', { lease, events: chunks.map((data) => ({ type: 'delta', data })) })
            : system.call(chat, 'POST', '/draft', { lease, first_index, chunks }),
        );
      }
      await call(chat, 'POST', '/events', { lease, events: [{ type: 'message', role: 'assistant', data: { text } }] });
      await call(chat, 'POST', '/lease/release', { lease });
      deepStrictEqual(await chat.reader.nextAnswer(), { streamed: text, messages: [text] });
      chat.said.unshift(text);
      return 1;
    },
  });

  for (const chat of chats) {
    const { messages } = await call(chat, 'GET', '/messages?order=desc&limit=500');
    deepStrictEqual(
      messages.map(({ data }) => data.text),
      chat.said.slice(0, 500),
    );
  }
  return result;
}

async function openReader(system, client, chat, drafts) {
  const [chunks, messages, progress] = [[], [], new EventEmitter()];
  const hasAll = () => chunks.length >= CHUNKS && messages.length > 0;
  await followFrames(client, system.follow(chat, { drafts }), (name, frame) => {
    if (name === 'draft') chunks.push(...frame.chunks);
    else if (frame.type === 'delta') chunks.push(frame.data);
    else if (frame.type === 'message') messages.push(frame.data.text);
    if (hasAll()) progress.emit('answered');
  });
  return {
    async nextAnswer() {
      if (!hasAll()) await once(progress, 'answered', { signal: AbortSignal.timeout(READER_TIMEOUT_MS) });
      return { streamed: chunks.splice(0).join(''), messages: messages.splice(0) };
    },
  };
}

/** 64 runs send 1,000 chunks a second between them, one to a request. From when a chunk is due until its reader has it. */
export async function chunkToReader(system, client, seconds) {
  const call = caller(system, client);
  const runs = newSessions(RUNS).map((chat) => ({ ...chat, due: [], received: [] }));
  const deliveries = [];
  await forAll(runs, 16, async (run) => {
    ({ lease: run.lease } = await call(run, 'POST', '/lease', { holder: 'runner' }));
    await followFrames(client, system.follow(run, { drafts: true }), (name, { chunks }) => {
      for (const at of name === 'draft' ? chunks : []) {
        run.received.push(at);
        deliveries.push({ at, tookMs: performance.now() - at });
      }
    });
  });

  await openLoop(
    1000,
    (ms) => ms > (1 + seconds) * 1000,
    (turn) => {
      const [run, at] = [runs[turn % RUNS], performance.now()];
      const body = { lease: run.lease, first_index: run.due.push(at) - 1, chunks: [at] };
      // A run has one request in flight, or its chunks could overtake each other.
      return (run.sending = Promise.resolve(run.sending).then(() => call(run, 'POST', '/draft', body)));
    },
  );
  await until(() => runs.every(({ due, received }) => received.length >= due.length), 'every chunk', READER_TIMEOUT_MS);
  for (const run of runs) {
    deepStrictEqual(run.received, run.due);
    await call(run, 'POST', '/lease/release', { lease: run.lease });
  }
  return warmLatencies(deliveries);
}
