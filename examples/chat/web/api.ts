import { QueryClient } from '@tanstack/react-query';

export const queries = new QueryClient({ defaultOptions: { queries: { retry: false } } });

export const refreshSidebar = () => queries.invalidateQueries({ queryKey: ['chats'] });

export const chatPath = (...segments: string[]) => `/chat/${segments.map(encodeURIComponent).join('/')}`;

/** Throws the server's own words for a refusal. */
export async function api<Result = void>(method: string, path: string, init: RequestInit = {}): Promise<Result> {
  const response = await fetch(`/api${path}`, { method, ...init });
  if (!response.ok) throw new Error(await response.text());
  return (response.status === 204 ? undefined : await response.json()) as Result;
}

export function describe(error: unknown): string {
  return error instanceof Error && !(error instanceof TypeError) ? error.message : 'The server cannot be reached.';
}
