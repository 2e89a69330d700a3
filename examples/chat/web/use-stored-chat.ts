import { Chat, useChat } from '@ai-sdk/react';
import { ChatStoreTransport, type StoredChat } from '@sessionlog/client/ai-sdk';
import { lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { useEffect, useState, useSyncExternalStore } from 'react';
import type { ChatMessage } from '../server/assistant';
import { refreshSidebar } from './api';

const RENDER_EVERY_MS = 50;

function onVisibilityChange(listener: () => void) {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

/** `useChat`, kept as the server has the chat. `onRefused` must not change from one render to the next. */
export function useStoredChat(id: string, onRefused: (message: ChatMessage, error: unknown) => void) {
  const [{ chat, transport }] = useState(() => {
    const transport = new ChatStoreTransport<ChatMessage>({ onRefused });
    const sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses;
    return { transport, chat: new Chat<ChatMessage>({ id, transport, sendAutomaticallyWhen }) };
  });
  const [stored, setStored] = useState<StoredChat<ChatMessage>>();
  const [loadError, setLoadError] = useState<unknown>();

  // A browser has six connections to a server of HTTP/1.1, so a hidden tab gives its own up.
  const isHidden = useSyncExternalStore(onVisibilityChange, () => document.hidden);
  useEffect(() => {
    if (isHidden) return;
    const leave = new AbortController();
    void transport.follow(chat, {
      signal: leave.signal,
      onError: setLoadError,
      onLoad(loaded) {
        setStored(loaded);
        setLoadError(undefined);
        void refreshSidebar();
      },
    });
    return () => leave.abort();
  }, [chat, transport, isHidden]);

  // This only stops listening. The server writes the answer to its end.
  useEffect(() => () => void chat.stop(), [chat]);

  const helpers = useChat({ chat, experimental_throttle: RENDER_EVERY_MS });
  const { status } = helpers;
  useEffect(() => {
    if (status === 'streaming') void refreshSidebar();
  }, [status]);

  return {
    ...helpers,
    stored,
    loadError,
    isAnswering: status === 'submitted' || status === 'streaming',
    stop: () => transport.stop(id),
    setTitle: (title: string | null) => setStored((before) => before && { ...before, title }),
  };
}
