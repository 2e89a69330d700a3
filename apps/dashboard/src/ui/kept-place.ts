import { useLayoutEffect, useRef } from 'react';
import { useSearch } from 'wouter/use-browser-location';

interface Place {
  scrollY: number;
  /** The `data-row` of the row that was clicked, or else of the first in view. A list's order may have changed since. */
  row?: string;
  /** How far down the window that row was. */
  top: number;
  clicked: boolean;
}

const rows = () => [...document.querySelectorAll<HTMLElement>('[data-row]')];
const topOf = (row: Element) => row.getBoundingClientRect().top;

function remember({ target }: Event) {
  const clicked = target instanceof Element ? target.closest<HTMLElement>('[data-row]') : null;
  // At the very top, new rows should show.
  const row = clicked ?? (scrollY > 0 ? rows().find((each) => topOf(each) >= 0) : undefined);
  const place: Place = { scrollY, row: row?.dataset.row, top: row ? topOf(row) : 0, clicked: clicked !== null };
  history.replaceState({ ...(history.state as object | null), place }, '');
}

function restore() {
  const { place } = (history.state ?? {}) as { place?: Place };
  if (!place) return;
  const row = rows().find(({ dataset }) => dataset.row === place.row);
  scrollTo(0, row ? scrollY + topOf(row) - place.top : place.scrollY);
  if (place.clicked) row?.querySelector('a')?.focus({ preventScroll: true });
}

/** Back and reload return to the same row. The browser's own attempt comes before the rows do, and so fails. */
export function useKeptPlace(loaded: boolean): void {
  const search = useSearch();
  const restored = useRef<string>(null);
  useLayoutEffect(() => {
    if (!loaded) return;
    if (restored.current !== search) restore();
    restored.current = search;
    const listening = new AbortController();
    for (const type of ['scrollend', 'click'])
      document.addEventListener(type, remember, { capture: true, signal: listening.signal });
    return () => listening.abort();
  }, [loaded, search]);
}
