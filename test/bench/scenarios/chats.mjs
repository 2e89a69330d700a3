import { deepStrictEqual } from 'node:assert';
import { answerWords, newSessions, nextEvents } from '../load/events.mjs';
import { forAll, latencies, until } from '../load/measure.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { using, withClient } from './compared.mjs';
import { caller } from './workloads.mjs';

const [CHATS, ANSWERS, CHUNKS] = [4, 20, 500];

/** What a chat product stores, and what it waits for. */
export async function measureChats({ chunksARequest, sidebarMessages, sidebars, record }) {
  await using(await startSessionlog(), (system) =>
    withClient(system, async (client) => {
      const call = caller(system, client);
      const chats = newSessions(CHATS);
      const before = await storedBytes(system);
      const texts = await Promise.all(chats.map((chat) => converse(call, chat, chunksARequest)));
      const [text, after] = [texts.reduce((sum, bytes) => sum + bytes), await storedBytes(system)];
      const [jetstream, postgres] = [after.jetstream - before.jetstream, after.postgres - before.postgres];
      record('streamed_chats', { times_their_text: (jetstream + postgres) / text, text, jetstream, postgres });

      for (const chat of chats) {
        const startedAt = performance.now();
        await call(chat, 'DELETE', '');
        await until(async () => (await call(chat, 'GET', '')).erasure === 'done', 'the erasure');
        record('erasing_a_streamed_chat', { ms: performance.now() - startedAt });
        deepStrictEqual((await call(chat, 'GET', '/messages')).messages, []);
      }
      await measureSidebars(system, client, [10, sidebarMessages], sidebars, record);
    }),
  );
}

/** Returns the bytes of the chat's text. */
async function converse(call, chat, chunksARequest) {
  let bytes = 0;
  for (let turn = 0; turn < ANSWERS; turn++) {
    const chunks = answerWords(chat.index * ANSWERS + turn, CHUNKS);
    const [question, answer] = [chunks.slice(0, 10).join(''), chunks.join('')];
    const say = (role, content, lease) =>
      call(chat, 'POST', '/events', { events: [{ type: 'message', role, data: { content } }], lease });

    await say('user', question);
    const { lease } = await call(chat, 'POST', '/lease', { holder: 'runner' });
    for (let first_index = 0; first_index < CHUNKS; first_index += chunksARequest)
      await call(chat, 'POST', '/draft', {
        lease,
        first_index,
        chunks: chunks.slice(first_index, first_index + chunksARequest),
      });
    if ((await call(chat, 'GET', '/draft')).chunks.join('') !== answer) throw new Error('A draft came back changed.');
    await say('assistant', answer, lease);
    await call(chat, 'POST', '/lease/release', { lease });
    bytes += question.length + answer.length;
  }
  return bytes;
}

/** Of every stream on disk, and of every table with its indexes. */
async function storedBytes(system) {
  await system.settleAll();
  const { storage } = await (await system.nats.jetstreamManager()).getAccountInfo();
  const { rows } = await system.database.query('SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables');
  return { jetstream: storage, postgres: Number(rows[0].sum) };
}

/** One principal has 50 sessions of 10 messages, and another 50 longer ones. Their sidebars are asked for in turns. */
async function measureSidebars(system, client, lengths, rounds, record) {
  const owners = lengths.map((messages, index) => ({ messages, index, tookMs: [] }));
  for (const { messages, index } of owners) {
    await forAll(newSessions(50), 8, async (each) => {
      const session = { ...each, index };
      while (session.sent < messages) {
        const events = nextEvents(session, 10).map((text) => ({ type: 'message', data: JSON.parse(text) }));
        await client.send(system.call(session, 'POST', '/events', { events }));
      }
    });
  }
  await system.settleAll();
  for (let round = 0; round < rounds; round++) {
    for (const owner of owners) {
      const startedAt = performance.now();
      const answer = await client.send(system.sidebar(owner));
      owner.tookMs.push(performance.now() - startedAt);
      const shown = JSON.parse(answer.body()).sessions.filter(
        ({ last_message }) => last_message?.seq === owner.messages,
      );
      if (shown.length !== 50) throw new Error(`A sidebar had ${shown.length} of its 50 previews.`);
    }
  }
  for (const { messages, tookMs } of owners) record(`sidebar_with_${messages}_messages_each`, latencies(tookMs));
}
