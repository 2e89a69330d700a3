import { useMemo } from 'react';
import { navigate, useSearch } from 'wouter/use-browser-location';

export type Query = Record<string, string | number | readonly string[] | null | undefined>;

export function link(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, String(value ?? '')]),
  );
  const search = new URLSearchParams(pairs.filter(([, value]) => value)).toString();
  return search ? `${path}?${search}` : path;
}

// Names go in the query: in a path, browsers and proxies would rewrite `..`, `//` and `%2F`.
export const sessionLink = (
  { principal, ref }: { principal: string; ref: string },
  seq?: number | null,
  find?: string,
) => link('/session', { principal, ref, seq, find });
export const personLink = (principal: string) => link('/people', { principal });

/** The address's query. Wouter's own `useSearchParams` decodes twice, which turns the ref `a%2Fb` into `a/b`. */
export function useQueryString(): Partial<Record<string, string>> {
  const search = useSearch();
  return useMemo(() => Object.fromEntries([...new URLSearchParams(search)].filter(([, value]) => value)), [search]);
}

/** Every value of a parameter that may be repeated. */
export function useQueryList(name: string): string[] {
  const search = useSearch();
  return useMemo(() => new URLSearchParams(search).getAll(name).filter(Boolean), [search, name]);
}

export const queryOf = (params: URLSearchParams): Query =>
  Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name)]));

/** Changes some of the query's parameters and keeps the others. */
export function changeQuery(changes: Query, options?: { replace?: boolean; state?: unknown }): void {
  const current = queryOf(new URLSearchParams(location.search));
  navigate(link(location.pathname, { ...current, ...changes }), options);
}
