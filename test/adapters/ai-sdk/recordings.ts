import { recordUIMessageStream, SessionlogChatStore, SessionlogChatTransport } from '@sessionlog/client/ai-sdk';
import { convertToModelMessages, createUIMessageStreamResponse, generateId, streamText } from 'ai';
import { Page } from '../support/chat';
import { newClient } from '../support/tenant';
import { answerTool, puppet, shows, toolsOf, view } from './app';

describe('an application that saves its own messages', () => {
  let client, connect, saved, answer, givesMessages;
  beforeEach(async () => {
    ({ client, connect } = await newClient());
    [saved, givesMessages] = [[], true];
  });

  async function fetch(_, { body }) {
    const originalMessages = (saved = JSON.parse(body).messages);
    const stream = streamText({
      model: answer.model,
      tools: toolsOf(),
      messages: await convertToModelMessages(saved),
    }).toUIMessageStream({
      originalMessages,
      generateMessageId: generateId,
      onFinish: (end) => void (saved = end.messages),
    });
    const options = { client, chatId: 'c', ...(givesMessages && { originalMessages }) };
    return createUIMessageStreamResponse({ stream: await recordUIMessageStream(stream, options) });
  }
  const open = (reader = client) =>
    new Page(new SessionlogChatTransport({ client: reader, fetch, messages: saved }), saved);

  async function begin(page, message, words, shown = words) {
    answer = puppet();
    const sent = page.sendMessage(message);
    answer.say(words);
    await shows(page, shown);
    return { sent };
  }

  it('gets an answer that ended between loading and resuming, and none that it has', async () => {
    const { sent } = await begin(open(), { text: 'Question?' }, 'An answer');
    const reloaded = open();
    answer.finish();
    await sent;
    await reloaded.resumeStream();
    expect(view(reloaded.messages)).toEqual(['Question?', 'An answer']);
    expect(
      await new SessionlogChatTransport({ client, messages: saved }).reconnectToStream({ chatId: 'c' }),
    ).toBeNull();
  });

  it.each([
    ['book', true],
    ['book', false],
    ['locate', true],
  ])('gets the whole message once when it goes on after %s (with originalMessages: %s)', async (name, gives) => {
    givesMessages = gives;
    const page = open();
    const asking = await begin(page, { text: 'Dinner' }, 'Let me see.');
    answer.call(name, 'call-0');
    answer.finish('tool-calls');
    await asking.sent;
    await answerTool[name](page);

    const whole = `Let me see. | tool-${name} output-available table 1 | Booked.`;
    const { sent } = await begin(page, undefined, 'Booked.', whole);
    const [during, after] = [open(), open()];
    const resumed = during.resumeStream();
    await shows(during, whole);
    answer.finish();
    await Promise.all([sent, resumed]);
    await after.resumeStream();
    for (const each of [during, after])
      expect([each.status, view(each.messages)]).toEqual(['ready', ['Dinner', whole]]);
    expect(view((await new SessionlogChatStore({ client }).load('c')).messages)).toEqual([
      // The result of a page's own tool is recorded only where a resume needs it.
      name === 'book' ? whole : expect.stringMatching(/^Let me see\. \| tool-locate [^|]+ \| Booked\.$/),
    ]);
  });

  it('gets an error, and no endless wait, when the answer cannot be followed', async () => {
    const { sent } = await begin(open(), { text: 'Question?' }, 'An answer');
    const cut = (url, init) =>
      new Headers(init.headers).get('accept') === 'text/event-stream'
        ? Promise.reject(new TypeError('cut'))
        : globalThis.fetch(url, init);
    const reloaded = open(connect({ fetch: cut, retry: { minDelayMs: 1, maxDelayMs: 1 } }));
    await reloaded.resumeStream();
    expect(reloaded.error).toMatchObject({ code: 'UNAVAILABLE' });
    answer.finish();
    await sent;
  });
});
