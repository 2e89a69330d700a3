import type { ChatHit, ChatPage, ChatSummary } from '@sessionlog/client/ai-sdk';
import { keepPreviousData, useInfiniteQuery } from '@tanstack/react-query';
import { SquarePen, X } from 'lucide-react';
import { Fragment, useEffect, useState } from 'react';
import { Link, useLocation } from 'wouter';
import type { User } from '../server/users';
import { Account } from './account';
import { api } from './api';
import { IconButton, Problem } from './controls';

const TYPING_PAUSE_MS = 200;
const RETRY_MS = 2_000;

export function Sidebar({ user, onLeave }: { user: User; onLeave: () => void }) {
  const [path] = useLocation();
  const [typed, setTyped] = useState('');
  const [q, setQ] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setQ(typed.trim()), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  const list = useInfiniteQuery({
    queryKey: ['chats', user.id, q],
    queryFn: ({ pageParam, signal }) => {
      const query = new URLSearchParams({ ...(q && { q }), ...(pageParam && { after: pageParam }) });
      return api<ChatPage<ChatSummary | ChatHit>>('GET', `/chat?${query}`, { signal });
    },
    initialPageParam: '',
    getNextPageParam: ({ next }) => next,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.error || state.data?.pages.some(({ stale }) => stale) ? RETRY_MS : false),
  });
  const items = list.data?.pages.flatMap((page) => page.items);

  return (
    <aside className="sidebar">
      <div className="row">
        <Link href="/" className="button grow" onClick={onLeave}>
          <SquarePen size={17} aria-hidden /> New chat
        </Link>
        <IconButton icon={X} label="Hide chats" className="narrow-only" onClick={onLeave} />
      </div>
      <input
        type="search"
        aria-label="Search chats"
        placeholder="Search chats"
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <nav aria-label="Chats">
        <ul>
          {items?.map((item) => {
            const isHit = 'snippet' in item;
            const href = `/chats/${encodeURIComponent(isHit ? item.chatId : item.id)}`;
            const target = isHit && item.messageId ? `${href}?message=${encodeURIComponent(item.messageId)}` : href;
            return (
              <li key={target}>
                <Link href={target} aria-current={href === path && !isHit ? 'page' : undefined} onClick={onLeave}>
                  <strong>{item.title ?? 'Untitled chat'}</strong>
                  {isHit ? <Snippet {...item} /> : <span className="preview">{item.preview}</span>}
                </Link>
              </li>
            );
          })}
        </ul>
        {items?.length === 0 && !list.hasNextPage && <p className="muted">{q ? 'Nothing found.' : 'No chats yet.'}</p>}
        {list.hasNextPage && (
          <button disabled={list.isFetchingNextPage} onClick={() => void list.fetchNextPage()}>
            Show more
          </button>
        )}
        <Problem error={list.error} />
      </nav>
      <Account user={user} />
    </aside>
  );
}

function Snippet({ snippet, matches }: ChatHit) {
  return (
    <span className="snippet">
      {matches.map(([start, end], index) => (
        <Fragment key={start}>
          {snippet.slice(matches[index - 1]?.[1] ?? 0, start)}
          <mark>{snippet.slice(start, end)}</mark>
        </Fragment>
      ))}
      {snippet.slice(matches.at(-1)?.[1] ?? 0)}
    </span>
  );
}
