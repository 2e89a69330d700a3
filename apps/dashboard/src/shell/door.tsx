import { isSessionlogError, type SessionlogClient, type TokenHolder } from '#client';
import { useQuery } from '@tanstack/react-query';
import { createContext, type ReactNode } from 'react';
import { Failure } from '../ui/states';
import { useApi } from './api';
import { signOut } from './token';

export const Holder = createContext<TokenHolder | null>(null);

/** Only the server knows what a provider's token amounts to. Null for one that is turned away. */
async function admit(api: SessionlogClient, token: string, signal: AbortSignal): Promise<TokenHolder | null> {
  const holder = await api.getTokenHolder({ signal }).catch((error: unknown) => {
    if (isSessionlogError(error, 'PERMISSION_DENIED', 'INVALID_REQUEST')) return null;
    throw error;
  });
  if (holder?.scopes.includes('admin')) return holder;
  const has = holder ? `This one has: ${holder.scopes.join(', ') || 'none'}.` : 'This is not one.';
  signOut(token, `The dashboard needs a token with the “admin” scope. ${has}`);
  return null;
}

export function Door({ token, children }: { token: string; children: ReactNode }) {
  const api = useApi();
  const query = useQuery({
    queryKey: ['holder'],
    queryFn: ({ signal }) => admit(api, token, signal),
    staleTime: 'static',
  });
  if (query.data) return <Holder value={query.data}>{children}</Holder>;
  return (
    query.isError && (
      <main className="sign-in">
        <div className="card stack">
          <Failure error={query.error} retry={query.refetch} />
          <button type="button" className="button" onClick={() => signOut(token)}>
            Sign out
          </button>
        </div>
      </main>
    )
  );
}
