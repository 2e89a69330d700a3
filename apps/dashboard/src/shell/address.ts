import { useMemo } from 'react';
import { navigate, useSearch } from 'wouter/use-browser-location';

export type Query = Record<string, string | number | null | undefined>;

export function link(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${path}?${search}` : path;
}

// Names go in the query: in a path, browsers and proxies would rewrite `..`, `//` and `%2F`.
export const sessionLink = ({ principal, ref }: { principal: string; ref: string }, seq?: number) =>
  link('/session', { principal, ref, seq });
export const personLink = (principal: string) => link('/people', { principal });

/** The address's query. Wouter's own `useSearchParams` decodes twice, which turns the ref `a%2Fb` into `a/b`. */
export function useQueryString(): Partial<Record<string, string>> {
  const search = useSearch();
  return useMemo(() => Object.fromEntries([...new URLSearchParams(search)].filter(([, value]) => value)), [search]);
}

/** Changes some of the query's parameters and keeps the others. */
export function changeQuery(changes: Query, options?: { replace?: boolean; state?: unknown }): void {
  const current = Object.fromEntries(new URLSearchParams(location.search));
  navigate(link(location.pathname, { ...current, ...changes }), options);
}
