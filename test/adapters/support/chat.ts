import { recordUIMessageStream } from '@sessionlog/client/ai-sdk';
import { AbstractChat, createUIMessageStreamResponse, generateId, streamText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';

/** What `useChat` drives, with plain state in place of React's. */
export class Page extends AbstractChat {
  constructor(transport, messages = []) {
    const state = {
      status: 'ready',
      error: undefined,
      messages: structuredClone(messages),
      pushMessage: (message) => state.messages.push(message),
      popMessage: () => state.messages.pop(),
      replaceMessage: (index, message) => (state.messages[index] = message),
      snapshot: (value) => structuredClone(value),
    };
    super({ id: 'c', transport, state });
  }

  get texts() {
    return this.messages.map(({ parts }) => parts.map((part) => part.text ?? '').join(''));
  }
}

/** A model that says what the test tells it to, when it does. */
export function puppetModel() {
  let controller;
  const stream = new ReadableStream({ start: (given) => void (controller = given) });
  controller.enqueue({ type: 'text-start', id: 't' });
  return {
    model: new MockLanguageModelV3({ doStream: { stream } }),
    say: (delta) => controller.enqueue({ type: 'text-delta', id: 't', delta }),
    finish() {
      const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
      controller.enqueue({ type: 'text-end', id: 't' });
      controller.enqueue({ type: 'finish', finishReason: { unified: 'stop' }, usage });
      controller.close();
    },
  };
}

/** An application's chat route, as a `fetch`. `nextAnswer` supplies the model of the next request. */
export function chatRoute(options) {
  const models = [];
  const route = {
    saved: [],
    errors: [],
    nextAnswer() {
      const puppet = puppetModel();
      models.push(puppet.model);
      return puppet;
    },
    async fetch(_, { body }) {
      const { id: chatId, messages } = JSON.parse(body);
      route.saved = messages;
      const answer = streamText({ model: models.shift(), prompt: 'Answer.' }).toUIMessageStream({
        originalMessages: messages,
        generateMessageId: generateId,
        onFinish: (finished) => void (route.saved = finished.messages),
      });
      const onError = (error) => route.errors.push(error);
      return createUIMessageStreamResponse({
        stream: await recordUIMessageStream(answer, { ...options, chatId, onError }),
      });
    },
  };
  return route;
}
