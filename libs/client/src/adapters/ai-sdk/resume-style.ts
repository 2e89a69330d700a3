import { AbstractChat, type ChatState, type UIMessage, type UIMessageChunk } from 'ai';
import { streamOf } from './assemble';

let answer: Promise<boolean> | undefined;

/**
 * Whether a page that resumes builds the message from nothing, and so must be sent the parts that it has already.
 * Early releases of version 6 add to the page's last message instead. No export tells them apart, so this tries it.
 */
export function resumesFromNothing(): Promise<boolean> {
  return (answer ??= tryResuming());
}

async function tryResuming(): Promise<boolean> {
  let last: UIMessage = { id: 'm', role: 'assistant', parts: [{ type: 'step-start' }] };
  const state: ChatState<UIMessage> = {
    status: 'ready',
    error: undefined,
    messages: [last],
    pushMessage: (message) => (last = message),
    replaceMessage: (_, message) => (last = message),
    popMessage() {},
    snapshot: (value) => structuredClone(value),
  };
  const chunks = () => Promise.resolve(streamOf<UIMessageChunk>([{ type: 'start', messageId: 'm' }]));
  class Page extends AbstractChat<UIMessage> {}
  await new Page({ state, transport: { sendMessages: chunks, reconnectToStream: chunks } }).resumeStream();
  return last.parts.length === 0;
}
