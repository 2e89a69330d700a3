import { SessionlogClient } from '#client';
import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { createContext, use, useState, type ReactNode } from 'react';
import { signOut } from './token';

const FIRST_POLL_MS = 1_000;
const SLOWEST_POLL_MS = 30_000;

const Api = createContext<SessionlogClient | null>(null);

async function describeRefusal(response: Response): Promise<string> {
  // A proxy's refusal is no problem body.
  const problem = (await response.json().catch(() => null)) as { detail?: string } | null;
  return `The token was refused. ${problem?.detail ?? 'It may have expired or been revoked.'}`;
}

function connect(token: string) {
  const client = new SessionlogClient({
    url: location.origin,
    token,
    retry: { attempts: 2, maxDelayMs: 10_000 },
    async fetch(url, init) {
      const response = await fetch(url, init);
      if (response.status === 401) signOut(token, await describeRefusal(response.clone()));
      return response;
    },
  });
  // Each admin call is audited, so nothing is fetched behind the reader's back. Retries are the SDK's business.
  const queries = {
    retry: false,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
    networkMode: 'always',
  } as const;
  // Nothing is kept once its view is left: it may have been erased by the time the reader returns.
  const cache = new QueryClient({
    defaultOptions: { queries: { ...queries, gcTime: 0 }, mutations: { networkMode: 'always' } },
  });
  return { client, cache };
}

/** Give it the token as its `key`, so that no answer outlives the sign-in that fetched it. */
export function ApiProvider({ token, children }: { token: string; children: ReactNode }) {
  const [{ client, cache }] = useState(() => connect(token));
  return (
    <Api value={client}>
      <QueryClientProvider client={cache}>{children}</QueryClientProvider>
    </Api>
  );
}

export function useApi(): SessionlogClient {
  const client = use(Api);
  if (!client) throw new Error('useApi needs an ApiProvider above it.');
  return client;
}

/** A `refetchInterval` that polls only while work is pending, and ever more slowly. */
export function pollWhile<T>(pending: (data: T) => boolean) {
  return ({ state }: { state: { data: T | undefined; dataUpdateCount: number; error: Error | null } }) =>
    state.data !== undefined && !state.error && pending(state.data)
      ? Math.min(SLOWEST_POLL_MS, FIRST_POLL_MS * 1.3 ** (state.dataUpdateCount - 1))
      : false;
}
