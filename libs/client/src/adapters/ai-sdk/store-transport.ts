import { DefaultChatTransport } from 'ai';
import type { AbstractChat, ChatTransport, HttpChatTransportInitOptions, UIMessage, UIMessageChunk } from 'ai';
import { sleep } from '../../waiting';
import type { StoredChat } from './chat-store';
import { withToolAnswers } from './tool-answers';

const RECONNECT_MS = 1_000;
/** A chat of the AI SDK tells nobody when its status changes. */
const IDLE_POLL_MS = 50;

export interface ChatStoreTransportOptions<Message extends UIMessage = UIMessage> extends Omit<
  HttpChatTransportInitOptions<Message>,
  'prepareSendMessagesRequest' | 'prepareReconnectToStreamRequest'
> {
  /** That of the `load` whose messages the page begins with. `follow` needs none. */
  version?: number;
  /** Told when the server has not taken a message, as when another tab was first. Give the user their text back. */
  onRefused?: (message: Message, error: unknown) => void;
}

export interface FollowChatOptions<Message extends UIMessage = UIMessage> {
  signal: AbortSignal;
  /** Told of each load, once the chat has its messages. */
  onLoad?: (chat: StoredChat<Message>) => void;
  /** Told when the chat cannot be loaded or followed. It is tried again each second. */
  onError?: (error: unknown) => void;
}

/** The page's side of a `SessionlogChatStore`. It talks to the application's routes only, and sends only what is new. */
export class ChatStoreTransport<Message extends UIMessage = UIMessage> extends DefaultChatTransport<Message> {
  private version: number | undefined;
  /** The request that the server has yet to take or refuse. */
  private sending: Promise<unknown> | undefined;
  private readonly followers = new Set<() => void>();

  constructor(private readonly options: ChatStoreTransportOptions<Message> = {}) {
    super({
      ...options,
      prepareSendMessagesRequest: ({ id, messages, trigger, body }) => ({
        body: { ...body, id, trigger, message: messages.at(-1) },
      }),
      prepareReconnectToStreamRequest: ({ id }) => ({
        api: this.urlOf(id, this.version === undefined ? '/stream' : `/stream?version=${this.version}`),
      }),
    });
    this.version = options.version;
  }

  override async sendMessages(
    request: Parameters<ChatTransport<Message>['sendMessages']>[0],
  ): Promise<ReadableStream<UIMessageChunk>> {
    const sending = super.sendMessages(request);
    this.sending = sending;
    try {
      return await sending;
    } catch (error) {
      const message = request.messages.at(-1);
      const isNew = request.trigger === 'submit-message' && !request.abortSignal?.aborted;
      if (message && isNew) this.options.onRefused?.(message, error);
      for (const reload of this.followers) reload();
      throw error;
    } finally {
      if (this.sending === sending) this.sending = undefined;
    }
  }

  /** Asks the server to end the answer. `useChat`'s own `stop` only stops listening to it. */
  async stop(chatId: string): Promise<void> {
    const ask = () => this.request(this.urlOf(chatId, '/stop'), { method: 'POST' });
    // A stop can overtake the message, and find no answer yet. So it is repeated once the server has taken that.
    await Promise.all([ask(), this.sending?.then(ask, () => undefined)]);
  }

  /**
   * Keeps `chat` as the server has it until `signal` aborts: loads it, shows each answer as it is written, whichever tab
   * asked for it, and goes on after a lost connection.
   */
  async follow(chat: AbstractChat<Message>, { signal, onLoad, onError }: FollowChatOptions<Message>): Promise<void> {
    let [isStale, isLoading] = [false, false];
    const load = async () => {
      while (isBusy(chat)) await sleep(IDLE_POLL_MS, signal);
      isStale = false;
      const stored = (await (await this.request(this.urlOf(chat.id), { signal })).json()) as StoredChat<Message>;
      if (isBusy(chat)) return void (isStale = true);
      this.show(chat, stored);
      onLoad?.(stored);
      if (stored.answering) await chat.resumeStream();
    };
    const persist = async (work: () => Promise<void>) => {
      try {
        await work();
      } catch (error) {
        isStale = true;
        if (!signal.aborted) onError?.(error);
        await sleep(RECONNECT_MS, signal).catch(() => undefined);
      }
    };
    const loadWhileStale = async () => {
      isLoading = true;
      while (isStale && !signal.aborted) await persist(load);
      isLoading = false;
    };
    const reload = () => {
      isStale = true;
      if (!isLoading) void loadWhileStale();
    };

    this.followers.add(reload);
    while (!signal.aborted) {
      await persist(async () => {
        const { body } = await this.request(this.urlOf(chat.id, '/changes'), { signal });
        await body?.pipeTo(new WritableStream({ write: reload }), { signal });
        reload();
        await sleep(RECONNECT_MS, signal);
      });
    }
    this.followers.delete(reload);
  }

  private show(chat: AbstractChat<Message>, { messages, version }: StoredChat<Message>): void {
    // The user may have answered some of the calls that wait, and the page sends them only when it has all.
    const own = chat.lastMessage;
    const isPending = (id: string) => id === own?.id && chat.status !== 'error';
    chat.messages = messages.map((each) => (isPending(each.id) ? withToolAnswers(each, own?.parts ?? []) : each));
    this.version = version;
    // This is how `fetch` reports a lost connection, which is now over.
    if (chat.error instanceof TypeError) chat.clearError();
  }

  private urlOf(chatId: string, rest = ''): string {
    return `${this.api}/${encodeURIComponent(chatId)}${rest}`;
  }

  private async request(url: string, init: RequestInit): Promise<Response> {
    const { headers, credentials, fetch = globalThis.fetch } = this.options;
    const response = await fetch(url, {
      ...init,
      headers: await (typeof headers === 'function' ? headers() : headers),
      credentials: await (typeof credentials === 'function' ? credentials() : credentials),
    });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }
}

function isBusy({ status }: { status: string }): boolean {
  return status === 'submitted' || status === 'streaming';
}
