import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useHistoryState } from 'wouter/use-browser-location';
import { changeQuery, useQueryString } from '../shell/address';
import { useKeptPlace } from './kept-place';

export const PAGE_SIZE = 50;

interface PagerProps {
  summary: string;
  page: { next_cursor: string | null; has_more: boolean };
  busy: boolean;
}

/** Cursors lead only forwards, so the way back is kept in the history entry. From a shared link it is the first page. */
export function Pager({ summary, page, busy }: PagerProps) {
  const { after } = useQueryString();
  const earlier = useHistoryState<{ earlier?: string[] } | null>()?.earlier ?? [];
  useKeptPlace(!busy);
  const turn = (cursor: string | null | undefined, trail: string[]) => {
    if (busy) return;
    changeQuery({ after: cursor }, { state: { earlier: trail } });
    scrollTo(0, 0);
  };
  return (
    <footer>
      <span className="muted small" role="status">
        {summary}
      </span>
      <nav className="row" aria-label="Pages">
        <button
          type="button"
          className="button"
          aria-disabled={!after}
          title={after ? undefined : 'This is the first page.'}
          onClick={() => after && turn(earlier.at(-1), earlier.slice(0, -1))}
        >
          <ChevronLeft /> Newer
        </button>
        <button
          type="button"
          className="button"
          aria-disabled={!page.has_more}
          title={page.has_more ? undefined : 'This is the last page.'}
          onClick={() => page.has_more && turn(page.next_cursor, [...earlier, after ?? ''])}
        >
          Older <ChevronRight />
        </button>
      </nav>
    </footer>
  );
}
