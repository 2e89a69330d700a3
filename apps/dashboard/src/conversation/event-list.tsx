import type { Generation, LeaseRecord } from '#client';
import { useVirtualizer } from '@tanstack/react-virtual';
import { ArrowDown } from 'lucide-react';
import {
  useCallback,
  useEffect,
  useImperativeHandle,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
  type MouseEvent,
  type Ref,
  type RefObject,
} from 'react';
import { useQueryString } from '../shell/address';
import type { LiveDraft } from './draft';
import { hasLater, type EventWindow } from './event-window';
import type { Place, WindowLoader } from './window-loader';
import { Opened, Sought } from './fold';
import { RowView } from './row-view';
import { indexOfSeq, shows, transcriptOf } from './rows';

export interface ListHandle {
  /** Where the reader is. */
  place: () => Place;
  focus: () => void;
}

interface EventListProps {
  ref: Ref<ListHandle>;
  loader: WindowLoader;
  window: EventWindow;
  target: Place;
  draft: LiveDraft | null;
  linkedSeq: number | undefined;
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
export function EventList({ ref, ...props }: EventListProps) {
  const { loader, window, target, draft, linkedSeq, raw, leases, generations, goTo } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const [opened] = useState(() => new Set<string>());
  const [placed, setPlaced] = useState(false);
  const [unfolding, setUnfolding] = useState(false);
  const { rows, callNames } = useMemo(() => transcriptOf(window, leases, { raw, draft }), [window, leases, raw, draft]);
  const { find = '' } = useQueryString();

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
    const onSettled = () => {
      setPlaced(true);
      // A hit may lie far down a long message.
      if (target.seq && !target.onTop) scroller.current?.querySelector('mark')?.scrollIntoView({ block: 'center' });
    };
    if (target.seq === undefined) list.scrollToEnd({ onSettled });
    else list.scrollToIndex(indexOfSeq(rows, target.seq), { align: target.onTop ? 'start' : 'center', onSettled });
  }, [list, rows, target]);

  const items = list.getVirtualItems();
  const above = list.scrollOffset ?? 0;
  const below = list.getTotalSize() - above - (list.scrollRect?.height ?? 0);
  const [nearStart, nearEnd] = [above < PREFETCH_PX, below < PREFETCH_PX];
  useEffect(() => {
    if (placed && nearEnd) loader.loadLater();
    if (placed && nearStart) loader.loadEarlier();
  }, [loader, placed, nearStart, nearEnd, window]);

  const place = (): Place => {
    const bottom = above + (list.scrollRect?.height ?? 0);
    const inView = items.flatMap(({ index, start, end }) => (end > above + 1 && start < bottom && rows[index]) || []);
    if (linkedSeq && inView.some((row) => shows(row, linkedSeq))) return { seq: linkedSeq };
    if (below <= AT_END_PX && !hasLater(window)) return {};
    return { seq: inView.find((row) => 'events' in row)?.events[0].seq, onTop: true };
  };
  const focus = () => scroller.current?.focus({ preventScroll: true });
  useImperativeHandle(ref, () => ({ place, focus }));
  useLentFocus(scroller);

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
        onClickCapture={holdStill}
      >
        <div style={{ height: list.getTotalSize() }}>
          {items.map(({ index, start }) => {
            const row = rows[index];
            if (!row) return null;
            const linked = linkedSeq !== undefined && shows(row, linkedSeq);
            return (
              <div
                key={row.key}
                ref={list.measureElement}
                data-index={index}
                className={linked ? 'log-row linked' : 'log-row'}
                style={{ transform: `translateY(${start}px)` }}
              >
                <Sought value={linked ? find : ''}>
                  <RowView row={row} window={window} callNames={callNames} generations={generations} />
                </Sought>
              </div>
            );
          })}
        </div>
      </div>
      {placed && (below > AT_END_PX || hasLater(window)) && (
        <button
          type="button"
          className="button to-latest"
          onClick={() => {
            focus();
            goTo();
          }}
        >
          <ArrowDown /> Latest
        </button>
      )}
    </Opened>
  );
}

/** A far jump replaces the list. Its parent keeps the focus meanwhile, and hands it to the next. */
function useLentFocus(scroller: RefObject<HTMLElement | null>): void {
  useLayoutEffect(() => {
    const element = scroller.current;
    const parent = element?.parentElement;
    if (document.activeElement === parent) element?.focus({ preventScroll: true });
    return () => {
      if (element?.contains(document.activeElement)) parent?.focus({ preventScroll: true });
    };
  }, [scroller]);
}

/** Still true for the render that adds the last page, which would otherwise be followed to its end like live events. */
function useWasBehind(behind: boolean): boolean {
  const [wasBehind, setWasBehind] = useState(behind);
  useEffect(() => setWasBehind(behind), [behind]);
  return behind || wasBehind;
}
