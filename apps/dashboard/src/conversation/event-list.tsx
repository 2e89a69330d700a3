import type { Generation, LeaseRecord } from '#client';
import { useVirtualizer } from '@tanstack/react-virtual';
import { ArrowDown } from 'lucide-react';
import {
  useCallback,
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
  type KeyboardEvent,
  type MouseEvent,
} from 'react';
import { useQueryString } from '../shell/address';
import { firstRetained, hasLater, type EventWindow } from './event-window';
import type { WindowLoader } from './window-loader';
import { Opened } from './fold';
import { RowView } from './row-view';
import { indexOfSeq, transcriptOf } from './rows';

interface EventListProps {
  loader: WindowLoader;
  window: EventWindow;
  target: { seq?: number };
  raw: boolean;
  leases: readonly LeaseRecord[];
  generations: readonly Generation[];
  goTo: (seq?: number) => void;
}

/** Within this of the end, the list follows new events. */
const AT_END_PX = 48;
/** Within this of either end of the window, the next page is fetched. */
const PREFETCH_PX = 600;
const ESTIMATED_ROW_PX = 72;
/** Long enough for a row that was unfolded to be measured. */
const UNFOLD_MS = 300;

/** Only the rows in view are in the document, however long the session. */
export function EventList({ loader, window, target, raw, leases, generations, goTo }: EventListProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const [opened] = useState(() => new Set<string>());
  const [placed, setPlaced] = useState(false);
  const [unfolding, setUnfolding] = useState(false);
  const { rows, callNames } = useMemo(() => transcriptOf(window, leases, raw), [window, leases, raw]);
  const linkedSeq = Number(useQueryString().seq);

  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: () => ESTIMATED_ROW_PX,
    overscan: 6,
    paddingStart: 10,
    paddingEnd: 14,
    anchorTo: 'end',
    followOnAppend: !useWasBehind(hasLater(window)),
    scrollEndThreshold: unfolding ? -Infinity : AT_END_PX,
  });

  const scrolledTo = useRef<typeof target>(null);
  useLayoutEffect(() => {
    if (scrolledTo.current === target) return;
    scrolledTo.current = target;
    const onSettled = () => setPlaced(true);
    if (target.seq === undefined) list.scrollToEnd({ onSettled });
    else list.scrollToIndex(indexOfSeq(rows, target.seq), { align: 'center', onSettled });
  }, [list, rows, target]);

  const items = list.getVirtualItems();
  const above = list.scrollOffset ?? 0;
  const below = list.getTotalSize() - above - (list.scrollRect?.height ?? 0);
  const [nearStart, nearEnd] = [above < PREFETCH_PX, below < PREFETCH_PX];
  useEffect(() => {
    if (placed && nearEnd) loader.loadLater();
    if (placed && nearStart) loader.loadEarlier();
  }, [loader, placed, nearStart, nearEnd, window]);

  const jump = (event: KeyboardEvent) => {
    if (event.key !== 'Home' && event.key !== 'End') return;
    event.preventDefault();
    goTo(event.key === 'Home' ? firstRetained(window) : undefined);
  };

  // Staying at the end would push the start of what the reader has just opened out of view.
  const holdStill = ({ target }: MouseEvent) => {
    if (!(target instanceof Element && target.closest('summary, button'))) return;
    setUnfolding(true);
    setTimeout(() => setUnfolding(false), UNFOLD_MS);
  };

  return (
    <Opened value={opened}>
      <div
        ref={scroller}
        className="log"
        role="log"
        aria-live="off"
        aria-label="Events"
        tabIndex={0}
        onKeyDown={jump}
        onClickCapture={holdStill}
      >
        <div style={{ height: list.getTotalSize() }}>
          {items.map(({ index, start }) => {
            const row = rows[index];
            if (!row) return null;
            const linked = 'events' in row && row.events.some(({ seq }) => seq === linkedSeq);
            return (
              <div
                key={row.key}
                ref={list.measureElement}
                data-index={index}
                className={linked ? 'log-row linked' : 'log-row'}
                style={{ transform: `translateY(${start}px)` }}
              >
                <RowView row={row} window={window} callNames={callNames} generations={generations} />
              </div>
            );
          })}
        </div>
      </div>
      {placed && (below > AT_END_PX || hasLater(window)) && (
        <button type="button" className="button to-latest" onClick={() => goTo()}>
          <ArrowDown /> Latest
        </button>
      )}
    </Opened>
  );
}

/** Still true for the render that adds the last page, which would otherwise be followed to its end like live events. */
function useWasBehind(behind: boolean): boolean {
  const [wasBehind, setWasBehind] = useState(behind);
  useEffect(() => setWasBehind(behind), [behind]);
  return behind || wasBehind;
}
