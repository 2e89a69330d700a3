import { createUIMessageStreamResponse, generateId, UI_MESSAGE_STREAM_HEADERS, type UIMessage } from 'ai';
import { isSessionlogError } from '../../errors';
import { erase } from '../shared/writing';
import { startAnswer, type AnswerOptions, type Generate } from './answer';
import { ChatError, errorResponse } from './chat-error';
import { chatRef, type ChatPlace, type ChatStoreOptions, type MessageState } from './chat-log';
import { branchChat, removeMessage, saveMessages } from './editing';
import { fileResponse, withFileUrls } from './files';
import { changesOf, resumeAnswer } from './following';
import { openChat } from './open-chat';
import { listChats, searchChats, titleOf } from './sidebar';
import type { ChatHit, ChatPage, ChatPaging, ChatSummary } from './sidebar';
import { parseRequest } from './turn';

export interface StoredChat<Message extends UIMessage = UIMessage> {
  id: string;
  /** The name that it was given, or else the start of its first message. */
  title: string | null;
  /** Empty for a chat that does not exist. An answer that is being written is not among them. */
  messages: Message[];
  /** By their ids, the messages that were cut short or removed. */
  states: Record<string, MessageState>;
  answering: boolean;
  /** For `resume`, so that an answer that ends just after this load is not missed. */
  version: number;
}

/**
 * One principal's chats. It keeps nothing between calls, so make one for each request if you like.
 * The methods that give a `Response` answer their own failures. For the others there is `errorResponse`.
 */
export class SessionlogChatStore<Message extends UIMessage = UIMessage> {
  constructor(private readonly options: ChatStoreOptions) {}

  /** The chat with the latest message comes first. */
  list(paging: ChatPaging = {}): Promise<ChatPage<ChatSummary>> {
    return listChats(this.options, paging);
  }

  search(q: string, paging: ChatPaging = {}): Promise<ChatPage<ChatHit>> {
    return searchChats(this.options, q, paging);
  }

  /** Throws a `HistoryError` rather than give a part of a chat for the whole. */
  async load(chatId: string): Promise<StoredChat<Message>> {
    const place = this.placeOf(chatId);
    const { transcript, mirror, answering } = await openChat(place);
    const states = transcript.entries.flatMap(({ message, state }) => (state ? [[message.id, state] as const] : []));
    return {
      id: chatId,
      title: mirror.page.title ?? titleOf(transcript),
      messages: (await withFileUrls(place, transcript.messages)) as Message[],
      states: Object.fromEntries(states),
      answering: answering !== undefined,
      version: mirror.stored.at(-1)?.seq ?? 0,
    };
  }

  /** Makes these the chat's messages, whole or not at all. They are trusted, so never pass on a browser's. */
  async save(chatId: string, messages: readonly Message[]): Promise<void> {
    await saveMessages(this.placeOf(chatId), messages);
  }

  /** With null, the start of the first message is the title again. */
  async rename(chatId: string, title: string | null): Promise<void> {
    const { client, ref, principal } = this.placeOf(chatId);
    await client.patchSession(ref, { title, principal });
  }

  /** Erases the chat with its files and shares, and ends its answer. Its branches stay. */
  async delete(chatId: string): Promise<void> {
    await erase(this.options, this.placeOf(chatId).ref);
  }

  /** Destroys a message with its files and its earlier versions. One that says `[redacted]` keeps its place. */
  async removeMessage(chatId: string, messageId: string): Promise<void> {
    await removeMessage(this.placeOf(chatId), messageId);
  }

  /** Copies the chat, through a message or else all of it, and gives the id of the copy. */
  async branch(
    chatId: string,
    { messageId, to = generateId() }: { messageId?: string; to?: string } = {},
  ): Promise<string> {
    await branchChat(this.placeOf(chatId), this.placeOf(to).ref, messageId);
    return to;
  }

  /** Has the answer end, on whichever server it is written, and keeps what there is. False if there is none. */
  async stop(chatId: string): Promise<boolean> {
    const { client, ref, principal } = this.placeOf(chatId);
    try {
      return (await client.stop(ref, { principal })).stopping;
    } catch (error) {
      if (isSessionlogError(error, 'NOT_FOUND')) return false;
      throw error;
    }
  }

  /** Answers `useChat`'s POST: stores what is new in it, streams what `generate` makes, and stores that. */
  respond(
    request: { json(): Promise<unknown> },
    generate: Generate<Message>,
    options: AnswerOptions = {},
  ): Promise<Response> {
    return this.answering(async () => {
      const body = await request.json().catch((cause: unknown) => {
        throw new ChatError('invalid', 'The request is not JSON.', { cause });
      });
      const turn = parseRequest(body);
      const stream = await startAnswer(this.placeOf(turn.chatId), turn, generate as Generate, options);
      return createUIMessageStreamResponse({ stream });
    });
  }

  /** Answers `GET …/stream` with the whole of the answer that is being written, or that was finished after `version`. */
  resume(chatId: string, { version }: { version?: number | string | null } = {}): Promise<Response> {
    return this.answering(async () => {
      if (version != null && !/^\d+$/.test(String(version)))
        throw new ChatError('invalid', 'The version is not valid.');
      const stream = await resumeAnswer(this.placeOf(chatId), version == null ? undefined : Number(version));
      return stream ? createUIMessageStreamResponse({ stream }) : new Response(null, { status: 204 });
    });
  }

  /** Answers `GET …/changes`, by which `ChatStoreTransport.follow` learns what other tabs do. */
  changes(chatId: string): Promise<Response> {
    const headers = UI_MESSAGE_STREAM_HEADERS;
    return this.answering(async () => new Response(await changesOf(this.placeOf(chatId)), { headers }));
  }

  /** Answers a GET of a `fileUrl`. */
  file(chatId: string, fileId: string): Promise<Response> {
    return this.answering(() => fileResponse(this.placeOf(chatId), fileId));
  }

  private placeOf(chatId: string): ChatPlace {
    return { ...this.options, chatId, ref: chatRef(chatId, this.options.prefix) };
  }

  private async answering(respond: () => Promise<Response>): Promise<Response> {
    try {
      return await respond();
    } catch (error) {
      return errorResponse(error, this.options.onError);
    }
  }
}
