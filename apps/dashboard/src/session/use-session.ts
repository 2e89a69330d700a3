import type { Generation, LeaseRecord, SessionView } from '#client';
import { useInfiniteQuery, useQuery, useQueryClient } from '@tanstack/react-query';
import { useEffect, useState, useSyncExternalStore } from 'react';
import { WindowLoader, type SessionSignal } from '../conversation/window-loader';
import { pollWhile, useApi } from '../shell/api';

export interface SessionName {
  principal: string;
  ref: string;
}

const PAGE_ITEMS = 500;
/** These are read again whenever a run begins or ends. */
const FIRST_LEASES = 100;

const keyOf = ({ principal, ref }: SessionName, part?: 'view' | 'generations' | 'leases') =>
  part ? ['session', principal, ref, part] : ['session', principal, ref];

export function useView({ principal, ref }: SessionName) {
  const api = useApi();
  return useQuery({
    queryKey: keyOf({ principal, ref }, 'view'),
    queryFn: ({ signal }) => api.getSession(ref, { principal, signal }),
    refetchInterval: pollWhile<SessionView>((view) => view.erasure === 'pending'),
  });
}

export function useGenerations({ principal, ref }: SessionName) {
  const api = useApi();
  return useQuery({
    queryKey: keyOf({ principal, ref }, 'generations'),
    // They come oldest first, and the newest matter most, so all pages are needed.
    async queryFn({ signal }) {
      const all: Generation[] = [];
      let page;
      do {
        page = await api.listGenerations(ref, { principal, signal, limit: PAGE_ITEMS, after: page?.next_cursor });
        all.push(...page.generations);
      } while (page.has_more);
      return all;
    },
  });
}

const allLeases = ({ pages }: { pages: { leases: LeaseRecord[] }[] }) => pages.flatMap((page) => page.leases);

/** Newest first, and at least back to `sinceMs`. */
export function useLeases({ principal, ref }: SessionName, sinceMs: number) {
  const api = useApi();
  const query = useInfiniteQuery({
    queryKey: keyOf({ principal, ref }, 'leases'),
    queryFn: ({ signal, pageParam }) =>
      api.listLeases(ref, { principal, signal, limit: pageParam ? PAGE_ITEMS : FIRST_LEASES, after: pageParam }),
    initialPageParam: null as string | null,
    getNextPageParam: (page) => (page.has_more ? page.next_cursor : null),
    select: allLeases,
  });
  const { data, hasNextPage, isFetching, isError, fetchNextPage } = query;
  const oldestMs = Date.parse(data?.at(-1)?.acquired_at ?? '');
  useEffect(() => {
    if (hasNextPage && !isFetching && !isError && oldestMs >= sinceMs) void fetchNextPage();
  }, [hasNextPage, isFetching, isError, oldestMs, sinceMs, fetchNextPage]);
  return query;
}

export function useReload(name: SessionName) {
  const cache = useQueryClient();
  return () => cache.invalidateQueries({ queryKey: keyOf(name) });
}

/** Appends bring no `changed` frame, but the first to a session of which nothing was left changes what its view says. */
export function useRevival({ principal, ref, ...view }: SessionView, lastSeq: number) {
  const cache = useQueryClient();
  const wasGone = view.availability === 'aged_out' || view.erased_through_seq === view.last_seq;
  const revived = wasGone && lastSeq > view.last_seq;
  useEffect(() => {
    if (revived) void cache.invalidateQueries({ queryKey: keyOf({ principal, ref }, 'view') });
  }, [cache, principal, ref, revived]);
}

/** Follows the session. Its stream also says when the view and the timeline are out of date, so they need no polling. */
export function useWindowLoader(name: SessionName, seq: number | undefined) {
  const api = useApi();
  const cache = useQueryClient();
  const [firstSeq] = useState(seq);
  const [loader] = useState(() => {
    const onSignal = (signal: SessionSignal) => {
      if (signal.kind === 'changed') return void cache.invalidateQueries({ queryKey: keyOf(name, 'view') });
      if (signal.kind !== 'lease') return void cache.invalidateQueries({ queryKey: keyOf(name) });
      const { lease } = signal;
      const view = cache.getQueryData<SessionView>(keyOf(name, 'view'));
      // Each stream opens by telling of the lease, which is seldom news.
      if (!view || (signal.opening && JSON.stringify(view.lease) === JSON.stringify(lease))) return;
      cache.setQueryData(keyOf(name, 'view'), { ...view, lease });
      // An answer that is on its way may be older than this frame.
      void cache.refetchQueries({ queryKey: keyOf(name, 'view'), fetchStatus: 'fetching' });
      void cache.invalidateQueries({ queryKey: keyOf(name, 'leases') });
    };
    return new WindowLoader(api, name, onSignal);
  });

  useEffect(() => {
    const onVisibility = () => (document.hidden ? loader.pause() : loader.resume());
    document.addEventListener('visibilitychange', onVisibility);
    loader.open({ seq: firstSeq });
    return () => {
      document.removeEventListener('visibilitychange', onVisibility);
      loader.close();
    };
  }, [loader, firstSeq]);

  return { loader, state: useSyncExternalStore(loader.subscribe, loader.getState) };
}
