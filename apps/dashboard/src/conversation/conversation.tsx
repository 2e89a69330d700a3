import type { Generation, LeaseRecord } from '#client';
import { MessageSquareDashed } from 'lucide-react';
import { changeQuery, useQueryString } from '../shell/address';
import { formText } from '../ui/confirm';
import { Segmented } from '../ui/controls';
import { Empty, Failure, Loading } from '../ui/states';
import { EventList } from './event-list';
import type { WindowLoader, LoaderState } from './window-loader';

interface ConversationProps {
  loader: WindowLoader;
  state: LoaderState;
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

export function Conversation({ state, ...props }: ConversationProps) {
  const { window, target, error } = state;
  const raw = useQueryString().view === 'raw';
  const { caption, tone } = CONNECTIONS[state.connection];

  const content = () => {
    if (error) return <Failure error={error} retry={() => props.goTo()} />;
    if (!target) return <Loading />;
    if (window.lastSeq === 0)
      return (
        <Empty icon={MessageSquareDashed} title="No events yet">
          They appear here as they are appended.
        </Empty>
      );
    return <EventList key={String(raw)} {...props} window={window} target={target} raw={raw} />;
  };

  return (
    <section className="card conversation" aria-label="Conversation">
      <header>
        <span className="row small muted" role="status">
          <i className="dot" data-tone={error ? 'danger' : tone} /> {error ? 'Stopped' : caption}
        </span>
        <div className="row">
          <form action={(form) => props.goTo(Number(formText(form, 'seq')))}>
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
          <Segmented
            label="View"
            options={VIEWS}
            value={raw}
            onChange={(chosen) => changeQuery({ view: chosen ? 'raw' : null }, { replace: true })}
          />
        </div>
      </header>
      {content()}
    </section>
  );
}
