import { ChatStoreTransport, errorResponse, SessionlogChatStore } from '@sessionlog/client/ai-sdk';
import { convertToModelMessages, streamText, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { z } from 'zod';
import { eventually } from '../../support';
import { Page } from '../support/chat';

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

/** What a page shows of each message. */
export const view = (messages) =>
  messages.map(({ parts }) =>
    parts
      .filter(({ type }) => type !== 'step-start')
      .map((part) => part.text ?? [part.type, part.state, part.output ?? part.url].filter(Boolean).join(' '))
      .join(' | '),
  );

export const shows = (page, last) => eventually(() => expect(view(page.messages).at(-1)).toBe(last));
export const said = (id, role, text) => ({ id, role, parts: [{ type: 'text', text }] });
export const fileOf = (content) => ({
  type: 'file',
  mediaType: 'image/png',
  url: `data:image/png;base64,${Buffer.from(content).toString('base64')}`,
});

/** A model that says what the test tells it to, when it does, and takes no notice of an abort. */
export function puppet() {
  let controller, isInText;
  const stream = new ReadableStream({ start: (given) => void (controller = given) });
  const emit = (part) => {
    if (isInText) controller.enqueue({ type: 'text-end', id: 't' });
    isInText = false;
    controller.enqueue(part);
  };
  return {
    model: new MockLanguageModelV3({ doStream: { stream } }),
    emit,
    say(delta) {
      if (!isInText) controller.enqueue({ type: 'text-start', id: 't' });
      isInText = true;
      controller.enqueue({ type: 'text-delta', id: 't', delta });
    },
    call: (toolName, toolCallId = 'call') => emit({ type: 'tool-call', toolCallId, toolName, input: '{"guests":2}' }),
    finish(unified = 'stop') {
      emit({ type: 'finish', finishReason: { unified }, usage });
      controller.close();
    },
  };
}

/** `book` needs the user's approval, and `locate` runs in the page. */
export function toolsOf(bookings = []) {
  const inputSchema = z.object({ guests: z.number() });
  const execute = async (input) => `table ${bookings.push(input)}`;
  return { book: tool({ inputSchema, needsApproval: true, execute }), locate: tool({ inputSchema }) };
}

/** An application's routes, as a `fetch`, and its pages. */
export function chatApp(options) {
  const [models, errors, bookings, prompts] = [[], [], [], []];
  const store = new SessionlogChatStore({ onError: (error) => errors.push(error), ...options });

  async function generate({ messages, abortSignal }) {
    prompts.push(messages);
    const [model, tools] = [models.shift(), toolsOf(bookings)];
    const result = streamText({
      model,
      tools,
      abortSignal,
      messages: await convertToModelMessages(messages),
      onError() {},
    });
    return result.toUIMessageStream({
      messageMetadata: ({ part }) => (part.type === 'finish' ? { tokens: 2 } : undefined),
    });
  }

  async function fetch(url, init) {
    const request = new Request(new URL(url, 'http://app.test'), init);
    const { pathname, searchParams } = new URL(request.url);
    const [id, action] = pathname.split('/').slice(3);
    if (!id) return store.respond(request, generate);
    if (action === 'stream') return store.resume(id, { version: searchParams.get('version') });
    if (action === 'changes') return store.changes(id);
    return (action === 'stop' ? store.stop(id) : store.load(id)).then((body) => Response.json(body), errorResponse);
  }

  const app = {
    ...{ store, errors, bookings, prompts, fetch },
    post: (body) => fetch('/api/chat', { method: 'POST', body: JSON.stringify({ id: 'c', ...body }) }),
    stored: async (id = 'c') => view((await store.load(id)).messages),
    next() {
      const answer = puppet();
      models.push(answer.model);
      return answer;
    },
    async open(more = {}) {
      const { messages, version } = await store.load('c');
      const transport = new ChatStoreTransport({ fetch, version, ...more });
      return Object.assign(new Page(transport, messages), { transport });
    },
    /** Makes a request, and waits until the page shows the answer's first words. */
    async begin(page, ask, words) {
      const answer = app.next();
      const sent = typeof ask === 'string' ? page.sendMessage({ text: ask }) : ask();
      answer.say(words);
      await eventually(() =>
        expect([page.error, view(page.messages).at(-1)]).toEqual([undefined, expect.stringContaining(words)]),
      );
      return { ...answer, sent };
    },
    async turn(page, ask, words) {
      const { finish, sent } = await app.begin(page, ask, words);
      finish();
      await sent;
    },
    async askForTool(page, ...names) {
      const { call, finish, sent } = await app.begin(page, 'Dinner for two', 'Let me see.');
      names.forEach((name, index) => call(name, `call-${index}`));
      finish('tool-calls');
      await sent;
    },
  };
  return app;
}

/** The user's answer to the first call of `askForTool`. */
export const answerTool = {
  book: (page, approved = true) =>
    page.addToolApprovalResponse({ id: page.lastMessage.parts.find(({ approval }) => approval).approval.id, approved }),
  locate: (page) => page.addToolOutput({ tool: 'locate', toolCallId: 'call-0', output: 'table 1' }),
};
