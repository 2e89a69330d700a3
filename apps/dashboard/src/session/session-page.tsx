import { isSessionlogError, type SessionView } from '#client';
import { SearchX } from 'lucide-react';
import { Link, Redirect } from 'wouter';
import { Conversation } from '../conversation/conversation';
import { shownFromMs } from '../conversation/rows';
import { StatusBadges } from '../sessions/badges';
import { changeQuery, link, personLink, useQueryString } from '../shell/address';
import { Page } from '../ui/layout';
import { Empty, Loaded, Notice } from '../ui/states';
import { Details } from './details';
import { SessionActions } from './session-actions';
import { Shares } from './shares';
import { Timeline } from './timeline';
import {
  useWindowLoader,
  useGenerations,
  useLeases,
  useReload,
  useRevival,
  useView,
  type SessionName,
} from './use-session';

const NONE: never[] = [];

export function SessionPage() {
  const { principal, ref } = useQueryString();
  if (!principal || !ref) return <Redirect href="/sessions" replace />;
  return <FoundSession key={JSON.stringify([principal, ref])} name={{ principal, ref }} />;
}

function FoundSession({ name }: { name: SessionName }) {
  const query = useView(name);
  if (query.isSuccess) return <Session view={query.data} />;
  return (
    <Page title={name.ref}>
      {isSessionlogError(query.error, 'NOT_FOUND') ? (
        <div className="card">
          <Empty icon={SearchX} title="No such session">
            {name.principal} has no session by this name in this tenant. It never existed, or it has been forgotten: the{' '}
            <Link href={link('/audit', { ...name })}>audit trail</Link> shows any erasure.
          </Empty>
        </div>
      ) : (
        <Loaded query={query}>{() => null}</Loaded>
      )}
    </Page>
  );
}

function Session({ view }: { view: SessionView }) {
  const name = { principal: view.principal, ref: view.ref };
  const seq = Number(useQueryString().seq);
  const linkedSeq = Number.isSafeInteger(seq) && seq > 0 ? seq : undefined;
  const { loader, state } = useWindowLoader(name, linkedSeq);
  const generations = useGenerations(name);
  const leases = useLeases(name, state.target ? shownFromMs(state.window) : Infinity);
  const reload = useReload(name);
  const lastSeq = Math.max(view.last_seq, state.window.lastSeq);
  useRevival(view, lastSeq);

  const goTo = (seq?: number) => {
    changeQuery({ seq, find: null }, { replace: true });
    loader.show({ seq });
  };
  const onChanged = () => {
    // A hold or an erasure changes which events can be read, and only a live stream would say so.
    if (state.connection !== 'live') loader.open();
    void reload();
  };

  return (
    <Page
      fill
      title={view.title || view.ref}
      lead={
        <>
          {view.title && <span className="clip">{view.ref} ·</span>}
          <Link href={personLink(view.principal)}>{view.principal}</Link>
          <StatusBadges session={view} />
        </>
      }
      actions={<SessionActions view={view} onChanged={onChanged} />}
    >
      {view.hold && (
        <Notice tone="info">
          <strong>Legal hold:</strong> {view.hold_reason ?? 'nothing here is hidden, pruned or erased.'}
        </Notice>
      )}
      <div className="session">
        <Conversation
          view={view}
          linkedSeq={linkedSeq}
          loader={loader}
          state={state}
          generations={generations.data ?? NONE}
          leases={leases.data ?? NONE}
          goTo={goTo}
        />
        <aside className="stack" aria-label="About the session">
          <Timeline generations={generations} leases={leases} window={state.window} lastSeq={lastSeq} goTo={goTo} />
          <Details view={view} lastSeq={lastSeq} />
          <Shares view={view} />
        </aside>
      </div>
    </Page>
  );
}
