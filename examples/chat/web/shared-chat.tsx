import type { StoredChat } from '@sessionlog/client/ai-sdk';
import { useQuery } from '@tanstack/react-query';
import type { ChatMessage } from '../server/assistant';
import { api } from './api';
import { Problem } from './controls';
import { MessageView } from './message';

export function SharedChat({ id }: { id: string }) {
  const headers = { authorization: `Bearer ${location.hash.slice(1)}` };
  const { data: chat, error } = useQuery({
    queryKey: ['shared', id, headers],
    queryFn: () => api<StoredChat<ChatMessage>>('GET', `/shared/${encodeURIComponent(id)}`, { headers }),
  });
  if (error || !chat) {
    return (
      <main className="centered">
        <Problem error={error} />
      </main>
    );
  }

  return (
    <main className="conversation">
      <header className="row">
        <h1>{chat.title ?? 'Untitled chat'}</h1>
        <span className="badge">Shared copy</span>
      </header>
      <div className="messages">
        {chat.messages.map((message) => (
          <MessageView key={message.id} message={message} state={chat.states[message.id]} />
        ))}
      </div>
    </main>
  );
}
