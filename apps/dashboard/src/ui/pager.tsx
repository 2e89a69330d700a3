import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useHistoryState } from 'wouter/use-browser-location';
import { changeQuery, useQueryString } from '../shell/address';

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
          disabled={!after}
          onClick={() => turn(earlier.at(-1), earlier.slice(0, -1))}
        >
          <ChevronLeft /> Newer
        </button>
        <button
          type="button"
          className="button"
          disabled={!page.has_more}
          onClick={() => turn(page.next_cursor, [...earlier, after ?? ''])}
        >
          Older <ChevronRight />
        </button>
      </nav>
    </footer>
  );
}
