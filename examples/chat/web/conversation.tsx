import { useMutation } from '@tanstack/react-query';
import { Menu } from 'lucide-react';
import { useCallback, useEffect, useState } from 'react';
import { useLocation } from 'wouter';
import type { ChatMessage } from '../server/assistant';
import { api, chatPath } from './api';
import { ChatActions } from './chat-actions';
import { Composer, draftOf, EMPTY_DRAFT, joinDrafts, type Draft } from './composer';
import { IconButton, Problem } from './controls';
import { MessageView } from './message';
import { MessageActions } from './message-actions';
import { useStoredChat } from './use-stored-chat';

const SUGGESTIONS = ['Count to 300', 'Book a table for 4', 'Hello there'];

export function Conversation({ id, model, onMenu }: { id: string; model: string | null; onMenu: () => void }) {
  const [, navigate] = useLocation();
  const [draft, setDraft] = useState(EMPTY_DRAFT);
  const [refusal, setRefusal] = useState<unknown>();
  const giveBack = useCallback((message: ChatMessage, error: unknown) => {
    if (message.role === 'user') setDraft((typed) => joinDrafts(draftOf(message), typed));
    setRefusal(error);
  }, []);
  const chat = useStoredChat(id, giveBack);
  const { messages, stored, status, isAnswering } = chat;
  // Another tab's answer was in the way, and that is over when it ends.
  useEffect(() => (status === 'streaming' ? () => setRefusal(undefined) : undefined), [status]);

  const stop = useMutation({ mutationFn: chat.stop });
  const branch = useMutation({
    mutationFn: (messageId: string) => api<{ id: string }>('POST', chatPath(id, 'messages', messageId, 'branch')),
    onSuccess: (copy) => navigate(`/chats/${copy.id}`),
  });
  function send({ text, files }: Draft, messageId?: string) {
    setRefusal(undefined);
    void chat.sendMessage(text.trim() ? { text, files, messageId } : { files, messageId });
  }
  function regenerate(messageId?: string) {
    setRefusal(undefined);
    void chat.regenerate({ messageId });
  }

  const title = stored?.title ?? (stored?.messages.length ? 'Untitled chat' : 'New chat');
  const isUnanswered = !isAnswering && !stored?.answering && !refusal && messages.at(-1)?.role === 'user';
  return (
    <main className="conversation">
      <title>{title}</title>
      <header className="row tight">
        <IconButton icon={Menu} label="Show chats" className="narrow-only" onClick={onMenu} />
        <h1>{title}</h1>
        <span className="grow" />
        {stored && messages.length > 0 && <ChatActions id={id} title={stored.title} onRenamed={chat.setTitle} />}
      </header>

      <div className="scroller">
        <div className="messages" role="log" aria-label="Messages" aria-busy={isAnswering || !stored}>
          {stored && messages.length === 0 && (
            <div className="centered">
              <h2>What is on your mind?</h2>
              <p className="muted">Try reloading the page, or opening a second tab, while an answer is written.</p>
              <div className="row">
                {SUGGESTIONS.map((text) => (
                  <button key={text} onClick={() => send({ text, files: [] })}>
                    {text}
                  </button>
                ))}
              </div>
            </div>
          )}
          {messages.map((message, index) => (
            <MessageView
              key={message.id}
              message={message}
              state={stored?.states[message.id]}
              onApproval={index === messages.length - 1 ? chat.addToolApprovalResponse : undefined}
            >
              <MessageActions
                chatId={id}
                message={message}
                isRemoved={stored?.states[message.id] === 'removed'}
                disabled={isAnswering}
                onEdit={(edited) => send(edited, message.id)}
                onRegenerate={() => regenerate(message.id)}
                onBranch={() => branch.mutate(message.id)}
              />
            </MessageView>
          ))}
          {isAnswering && <span className="typing" role="status" aria-label="Answering" />}
          {isUnanswered && (
            <button className="again" onClick={() => regenerate()}>
              Get an answer
            </button>
          )}
        </div>
      </div>

      <div className="bottom">
        <Problem error={chat.loadError ?? refusal ?? chat.error ?? stop.error ?? branch.error} />
        <Composer
          draft={draft}
          onChange={setDraft}
          disabled={!stored}
          onStop={isAnswering ? () => stop.mutate() : undefined}
          onSend={() => {
            send(draft);
            setDraft(EMPTY_DRAFT);
          }}
        />
        <p className="model">{model ?? 'Scripted model, not an AI'}</p>
      </div>
    </main>
  );
}
