import type { UseQueryResult } from '@tanstack/react-query';
import { CircleAlert, CircleCheck, Info, TriangleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

export type Tone = 'plain' | 'good' | 'info' | 'warn' | 'danger';

const NOTICE_ICONS = { plain: Info, info: Info, good: CircleCheck, warn: TriangleAlert, danger: CircleAlert };

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }) {
  const Icon = NOTICE_ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === 'danger' ? 'alert' : 'status'}>
      <Icon />
      <p>{children}</p>
    </div>
  );
}

export function Loading() {
  return (
    <div className="skeleton" role="status" aria-label="Loading">
      {Array.from({ length: 6 }, (_, line) => (
        <i key={line} />
      ))}
    </div>
  );
}

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children: ReactNode }) {
  return (
    <div className="state" data-tone="plain">
      <Icon />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Failure({ error, retry }: { error: Error; retry: () => unknown }) {
  return (
    <div className="state" data-tone="danger" role="alert">
      <CircleAlert />
      <h2>This could not be loaded</h2>
      <p>{error.message}</p>
      <button type="button" className="button" onClick={() => retry()}>
        Try again
      </button>
    </div>
  );
}

/** Shows a query's answer, or its loading or error state. After a failed refresh, old data is not passed off as new. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  if (query.isSuccess) return children(query.data);
  return (
    <div className="card">{query.isError ? <Failure error={query.error} retry={query.refetch} /> : <Loading />}</div>
  );
}
