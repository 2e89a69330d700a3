import {
  chatRef,
  recordUIMessageStream,
  resumeUIMessageStream,
  SessionlogChatTransport,
} from '@sessionlog/client/ai-sdk';
import { convertArrayToReadableStream } from 'ai/test';
import { eventually } from '../support';
import { chatRoute, Page } from './support/chat';
import { startProgram } from './support/programs';
import { collect, eventsOf, metered, newClient, prune, redactText, redactType, resetByTimer } from './support/tenant';

const ref = chatRef('c');

let client, connect, env, route;
beforeEach(async () => {
  ({ client, connect, env } = await newClient());
  route = chatRoute({ client });
});

const openPage = (reader = client) =>
  new Page(new SessionlogChatTransport({ client: reader, fetch: route.fetch }), route.saved);
const shows = (page, text) => eventually(() => page.texts.at(-1) === text);
const stored = (delta) =>
  eventually(async () => (await eventsOf(client, ref)).some(({ data }) => data.delta === delta));

async function begin(page, question, words) {
  const answer = route.nextAnswer();
  const sent = page.sendMessage({ text: question });
  answer.say(words);
  await shows(page, words);
  return { ...answer, sent };
}

async function completeTurn(page, question, words) {
  const { finish, sent } = await begin(page, question, words);
  finish();
  await sent;
}

const withReadToken = async (chatId) => connect({ token: (await client.createReadToken(chatRef(chatId))).token });

it.each([
  ['an ordinary token', () => client],
  ['a read token', () => withReadToken],
])('replays the answer from its start after a reload, and not the one before, with %s', async (_, reader) => {
  const closed = openPage();
  await completeTurn(closed, 'First?', 'One.');
  const answer = await begin(closed, 'Second?', 'Two ');
  await closed.stop();
  answer.say('and ');

  const page = openPage(reader());
  const resumed = page.resumeStream();
  await shows(page, 'Two and ');
  answer.say('three.');
  answer.finish();
  await resumed;

  expect([page.status, page.error, route.errors]).toEqual(['ready', undefined, []]);
  expect(page.texts).toEqual(['First?', 'One.', 'Second?', 'Two and three.']);
  expect(JSON.stringify(page.messages)).toBe(JSON.stringify(route.saved));
});

it('replaces the part that a page already shows, when only its connection was lost', async () => {
  const page = openPage();
  const answer = await begin(page, 'Question?', 'Some ');
  await page.stop();
  await answer.sent;

  const resumed = page.resumeStream();
  answer.say('more.');
  await shows(page, 'Some more.');
  answer.finish();
  await resumed;
  expect(page.texts).toEqual(['Question?', 'Some more.']);
});

it('has nothing to resume in a new chat, after a complete answer, or after a delete', async () => {
  const resume = () => resumeUIMessageStream({ client, chatId: 'c' });
  expect(await resume()).toBeNull();

  await completeTurn(openPage(), 'Question?', 'Answer.');
  expect(await resume()).toBeNull();
  expect(await client.getSession(ref)).toMatchObject({ lease: null, reset: { mode: 'none' } });

  await client.erase(ref);
  expect(await resume()).toBeNull();
});

it('ends the stream when the writer has crashed, for a reader that is there and one that comes later', async () => {
  const writer = startProgram('stalled-writer.mjs', env);
  try {
    await eventually(async () => (await eventsOf(client, ref, { type: 'answer.chunk' })).length === 3);
    const [present, late] = [openPage(), openPage(withReadToken)];
    const resumed = present.resumeStream();
    await shows(present, 'Half an');
    writer.kill('SIGKILL');
    await resumed;
    await late.resumeStream();

    for (const page of [present, late]) {
      expect([page.texts, page.status]).toEqual([['Half an'], 'error']);
      expect(page.error.message).toContain('interrupted');
    }
  } finally {
    writer.kill('SIGKILL');
  }
});

it('never mixes an answer with the newer one that displaced it', async () => {
  const asker = openPage();
  const older = await begin(asker, 'First?', 'Old ');
  const watcher = openPage();
  const watched = watcher.resumeStream();
  await shows(watcher, 'Old ');

  const newer = await begin(openPage(), 'Second?', 'New ');
  await watched;
  expect([watcher.texts, watcher.status]).toEqual([['First?', 'Old '], 'error']);

  const page = openPage();
  const resumed = page.resumeStream();
  await shows(page, 'New ');
  older.say('words.');
  older.finish();
  await older.sent;
  newer.say('news.');
  newer.finish();
  await Promise.all([resumed, newer.sent]);

  expect(page.texts).toEqual(['First?', 'Second?', 'New news.']);
  expect(asker.texts).toEqual(['First?', 'Old words.']);
  expect(route.errors).toMatchObject([{ code: 'SESSION_TAKEN_OVER' }]);
});

it('tells readers that the source failed, but not why', async () => {
  let source, recording;
  const failing = new ReadableStream({ start: (controller) => void (source = controller) });
  const live = await recordUIMessageStream(failing, { client, chatId: 'c', waitUntil: (given) => (recording = given) });
  const resumed = await resumeUIMessageStream({ client, chatId: 'c' });
  source.error(new Error('key sk-123 was refused'));

  await expect(collect(live)).rejects.toThrow('sk-123');
  expect(await collect(resumed)).toEqual([{ type: 'error', errorText: 'The answer failed before it was complete.' }]);
  await recording;
});

it('rejects, and cancels the source, if the recording cannot begin', async () => {
  const cancel = jest.fn();
  const options = { client: connect({ token: 'wrong' }), chatId: 'c' };
  await expect(recordUIMessageStream(new ReadableStream({ cancel }), options)).rejects.toMatchObject({ status: 401 });
  expect(cancel).toHaveBeenCalled();
});

it.each([
  ['aged_out', prune],
  ['timed_reset', resetByTimer],
])('throws for a chat that is %s, until there is a new answer, which is whole', async (fault, damage) => {
  await completeTurn(openPage(), 'First?', 'One.');
  await damage(client, ref);
  await expect(resumeUIMessageStream({ client, chatId: 'c' })).rejects.toMatchObject({ fault });

  const answer = await begin(openPage(), 'Second?', 'Two.');
  const resumed = await resumeUIMessageStream({ client, chatId: 'c' });
  answer.finish();
  expect((await collect(resumed)).filter(({ delta }) => delta)).toMatchObject([{ delta: 'Two.' }]);
  await answer.sent;
});

it('throws, rather than replay the end of an answer whose start is gone', async () => {
  const answer = await begin(openPage(), 'Question?', 'Gone ');
  await stored('Gone ');
  await prune(client, ref);
  answer.say('kept.');
  await stored('kept.');
  await expect(resumeUIMessageStream({ client, chatId: 'c' })).rejects.toMatchObject({ fault: 'partial' });
  answer.finish();
  await answer.sent;
});

it.each(['reset', 'erase'])('ends with an error when %s cuts the answer that is being resumed', async (cut) => {
  const answer = await begin(openPage(), 'Question?', 'Half ');
  const page = openPage();
  const resumed = page.resumeStream();
  await shows(page, 'Half ');
  await client[cut](ref);
  answer.say('and the rest.');
  answer.finish();
  await Promise.all([resumed, answer.sent]);
  expect([page.texts.at(-1), page.status]).toEqual(['Half ', 'error']);
});

it('ends a resumed answer with an error at a redacted chunk, and needs no data of its markers', async () => {
  const answer = await begin(openPage(), 'Question?', 'It is ');
  answer.say('hunter2');
  await stored('hunter2');
  await redactText(client, ref, 'hunter2');
  await redactType(client, ref, 'answer.start');

  const page = openPage();
  await page.resumeStream();
  expect([page.texts.at(-1), page.error.message]).toEqual(['It is ', 'Part of the answer was redacted.']);

  answer.finish();
  await answer.sent;
  await redactType(client, ref, 'answer.end');
  expect(await resumeUIMessageStream({ client, chatId: 'c' })).toBeNull();
});

it('reads only the answer itself to resume answer 100', async () => {
  const text = 'word '.repeat(1_000);
  for (let turn = 1; turn < 100; turn++) {
    const chunks = convertArrayToReadableStream([{ type: 'text-delta', id: 't', delta: text }]);
    await collect(await recordUIMessageStream(chunks, { client, chatId: 'c' }));
  }
  const answer = await begin(openPage(), 'Again?', text);
  const meter = metered();
  const page = openPage(connect({ fetch: meter.fetch }));
  const bytes = await meter.during(async () => {
    const resumed = page.resumeStream();
    await shows(page, text);
    answer.finish();
    await Promise.all([resumed, answer.sent]);
  });
  expect(bytes).toBeLessThan(text.length * 2.5);
});
