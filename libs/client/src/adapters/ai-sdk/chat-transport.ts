import { DefaultChatTransport } from 'ai';
import type { ChatTransport, HttpChatTransportInitOptions, UIMessage, UIMessageChunk } from 'ai';
import type { SessionlogClient } from '../../client';
import { resumeUIMessageStream, type ResumeOptions } from './resume';

export type SessionlogChatTransportOptions<Message extends UIMessage = UIMessage> = Omit<
  HttpChatTransportInitOptions<Message>,
  'prepareReconnectToStreamRequest'
> &
  Pick<ResumeOptions, 'prefix' | 'principal' | 'messages'> & {
    /** A client, or a function that makes one for a chat, such as with its read token. Null means nothing to resume. */
    client: SessionlogClient | ((chatId: string) => SessionlogClient | null | Promise<SessionlogClient | null>);
  };

/** Sends messages to the application, as the default transport does, and resumes answers straight from sessionlog. */
export class SessionlogChatTransport<Message extends UIMessage = UIMessage> extends DefaultChatTransport<Message> {
  constructor(private readonly options: SessionlogChatTransportOptions<Message>) {
    super(options);
  }

  override async reconnectToStream({
    chatId,
    abortSignal,
  }: Parameters<ChatTransport<Message>['reconnectToStream']>[0]): Promise<ReadableStream<UIMessageChunk> | null> {
    const { client: given, prefix, principal, messages } = this.options;
    const client = typeof given === 'function' ? await given(chatId) : given;
    return client && resumeUIMessageStream({ client, prefix, principal, messages, chatId, signal: abortSignal });
  }
}
