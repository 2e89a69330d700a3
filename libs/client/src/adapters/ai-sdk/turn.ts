// What a browser's request means for a chat. Only its last message is looked at, and only what a user may say.
import { isToolUIPart, lastAssistantMessageIsCompleteWithToolCalls, type UIMessage } from 'ai';
import { isRecord } from '../../json-text';
import { isBlank, type Part } from './assemble';
import { ChatError } from './chat-error';
import { isWaiting, withToolAnswers } from './tool-answers';
import type { Transcript } from './transcript';

/** That of an event's `id`. */
const ID_LENGTH = 255;

export interface ChatRequest {
  chatId: string;
  regenerate: boolean;
  message: { id: string; role: unknown; metadata?: unknown; parts: unknown[] };
}

export interface Turn {
  /** How many of the chat's messages stay as they are. */
  kept: number;
  /** What follows them: the user's message, or the assistant's that the answer goes on with. */
  message?: UIMessage;
}

const invalid = (text: string) => new ChatError('invalid', text);
const stale = () => new ChatError('stale', 'The chat has changed meanwhile.');

/** Takes the body of `ChatStoreTransport`, or that of the AI SDK's default transport. */
export function parseRequest(body: unknown): ChatRequest {
  if (!isRecord(body) || typeof body.id !== 'string' || body.id === '') throw invalid('The request names no chat.');
  const message: unknown = Array.isArray(body.messages) ? body.messages.at(-1) : body.message;
  if (!isRecord(message) || typeof message.id !== 'string' || message.id === '' || !Array.isArray(message.parts)) {
    throw invalid('The request has no message with an id and parts.');
  }
  const { id, role, metadata, parts } = message;
  if (id.length > ID_LENGTH) throw invalid(`A message's id may have ${ID_LENGTH} characters.`);
  return { chatId: body.id, regenerate: body.trigger === 'regenerate-message', message: { id, role, metadata, parts } };
}

export function planTurn(chat: Transcript, request: ChatRequest, mayAttach: (url: string) => boolean): Turn {
  const { id, role, metadata, parts } = request.message;
  const place = chat.placeOf(id);
  const stored = chat.entries[place]?.message;
  if (stored && request.regenerate) return { kept: place + 1 };

  if (role === 'user') {
    if (stored && stored.role !== 'user') throw invalid("Only a user's message can be edited.");
    // A tab that is behind must not bring back what was dropped or removed.
    const known = chat.lastVersionOf(id);
    if (known && (!stored || known.state === 'removed')) throw stale();
    const message: UIMessage = { id, role, metadata, parts: parts.map((part) => userPart(part, mayAttach)) };
    if (message.parts.every(isBlank)) throw invalid('The message is empty.');
    return { kept: stored ? place : chat.entries.length, message };
  }

  if (role !== 'assistant') throw invalid("The message must be the user's or the assistant's.");
  if (stored?.role !== 'assistant' || place !== chat.entries.length - 1) throw stale();
  const message = withToolAnswers(stored, parts);
  if (message.parts.some(isWaiting)) throw invalid('A tool call is still waiting for an answer.');
  // Otherwise this is the second of two tabs that gave the same answer.
  const goesOn = stored.parts.some(isWaiting) || lastAssistantMessageIsCompleteWithToolCalls({ messages: [stored] });
  if (!goesOn) throw stale();
  return { kept: place, message };
}

/** Leaves out `providerMetadata` and the like, which the AI SDK would hand to the provider as options. */
function userPart(part: unknown, mayAttach: (url: string) => boolean): Part {
  const { type, text, url, mediaType, filename, id, data } = isRecord(part) ? part : ({} as Record<string, unknown>);
  if (type === 'text' && typeof text === 'string') return { type, text };
  if (type === 'file' && typeof url === 'string' && typeof mediaType === 'string') {
    if (!mayAttach(url)) throw invalid('A file must come with its content, in base64.');
    return { type, url, mediaType, ...(typeof filename === 'string' && { filename }) };
  }
  if (typeof type === 'string' && type.startsWith('data-')) {
    return { type: type as `data-${string}`, data, ...(typeof id === 'string' && { id }) };
  }
  throw invalid("A user's message may have only text, files and data.");
}

/** Providers refuse an empty text, and a call without a result, such as one that the user passed over. */
export function fitForModel(messages: readonly UIMessage[], continued?: UIMessage): UIMessage[] {
  return messages.flatMap((message) => {
    if (message === continued) return message;
    const parts = message.parts.filter((part) =>
      isToolUIPart(part) ? part.state.startsWith('output-') : part.type === 'step-start' || !isBlank(part),
    );
    return parts.every(isBlank) ? [] : { ...message, parts };
  });
}
