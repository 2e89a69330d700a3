import type { Generation, LeaseRecord, RawEvent, SessionView } from '#client';
import { MessageSquareDashed } from 'lucide-react';
import { useMemo, useRef, useState, type KeyboardEvent } from 'react';
import { RedactDialog } from '../session/dialogs/redact';
import { StopButton } from '../session/dialogs/stop';
import { changeQuery, useQueryString } from '../shell/address';
import { formText } from '../ui/confirm';
import { Segmented } from '../ui/controls';
import { Empty, Failure, Loading, Notice } from '../ui/states';
import { EventList, type ListHandle } from './event-list';
import { firstRetained } from './event-window';
import { whyNotShown } from './losses';
import { ShownSession } from './shown-session';
import type { WindowLoader, LoaderState } from './window-loader';

interface ConversationProps {
  view: SessionView;
  loader: WindowLoader;
  state: LoaderState;
  /** The event that the address names. */
  linkedSeq: number | undefined;
  leases: readonly LeaseRecord[];
  generations: readonly Generation[];
  goTo: (seq?: number) => void;
}

const VIEWS = [
  { value: false, caption: 'Conversation' },
  { value: true, caption: 'Raw events' },
];
const CONNECTIONS = {
  connecting: { caption: 'Connecting', tone: 'plain' },
  live: { caption: 'Live', tone: 'good' },
  reconnecting: { caption: 'Reconnecting', tone: 'warn' },
};

export function Conversation({ view, state, ...props }: ConversationProps) {
  const { window, target, draft, error } = state;
  const { loader, linkedSeq, goTo } = props;
  const raw = useQueryString().view === 'raw';
  const { caption, tone } = CONNECTIONS[state.connection];
  const list = useRef<ListHandle>(null);
  const [redacting, setRedacting] = useState<RawEvent | null>(null);
  const shown = useMemo(() => ({ view, askToRedact: setRedacting }), [view]);
  const absence = target && linkedSeq && whyNotShown(window, linkedSeq);

  const switchView = (toRaw: boolean) => {
    if (list.current) loader.show(list.current.place());
    changeQuery({ view: toRaw ? 'raw' : null }, { replace: true });
  };

  const jump = (event: KeyboardEvent) => {
    if (event.key !== 'Home' && event.key !== 'End') return;
    event.preventDefault();
    list.current?.focus();
    goTo(event.key === 'Home' ? firstRetained(window) : undefined);
  };

  const closeDialog = () => {
    setRedacting(null);
    // The button that opened it may have gone, with the event's data or with its row.
    list.current?.focus();
  };

  const content = () => {
    if (error) return <Failure error={error} retry={() => goTo()} />;
    if (!target) return <Loading />;
    if (window.lastSeq === 0 && !draft)
      return (
        <Empty icon={MessageSquareDashed} title="No events yet">
          They appear here as they are appended.
        </Empty>
      );
    return (
      <EventList key={String(raw)} ref={list} {...props} window={window} target={target} draft={draft} raw={raw} />
    );
  };

  return (
    <section className="card conversation" aria-label="Conversation">
      <header>
        <span className="row small muted" role="status">
          <i className="dot" data-tone={error ? 'danger' : tone} /> {error ? 'Stopped' : caption}
        </span>
        <div className="row">
          <StopButton view={view} />
          <form action={(form) => goTo(Number(formText(form, 'seq')))}>
            <input
              name="seq"
              aria-label="Go to event"
              placeholder="Go to event"
              inputMode="numeric"
              pattern="[1-9]\d{0,14}"
              title="An event’s number"
              autoComplete="off"
              required
            />
          </form>
          <Segmented label="View" options={VIEWS} value={raw} onChange={switchView} />
        </div>
      </header>
      {absence && <Notice tone="warn">{absence}</Notice>}
      <div className="events" tabIndex={-1} onKeyDown={jump}>
        <ShownSession value={shown}>{content()}</ShownSession>
      </div>
      {redacting && (
        <RedactDialog
          view={view}
          event={redacting}
          onDone={() => loader.showRedacted([redacting.seq])}
          onClose={closeDialog}
        />
      )}
    </section>
  );
}
