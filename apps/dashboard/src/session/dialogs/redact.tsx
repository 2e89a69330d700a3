import type { RawEvent, SessionlogClient, SessionView } from '#client';
import { useApi } from '../../shell/api';
import { CheckedConfirm } from '../../ui/checked-confirm';
import { count, plural } from '../../ui/format';
import { Time } from '../../ui/time';
import { changesOf } from '../changes';
import { Subject, type SessionDialogProps } from '../session-confirm';

const SHOWN_CHARS = 400;

interface Facts {
  view: SessionView;
  /** Absent if the event that was asked about is not there. */
  stored?: RawEvent;
}

async function fetchFacts(api: SessionlogClient, shown: SessionView, asked: RawEvent, signal: AbortSignal) {
  const { principal, ref } = shown;
  // The view comes first. If the session is replaced after it, its `session_id` no longer holds.
  const view = await api.getSession(ref, { principal, signal });
  const { events } = await api.read(ref, {
    principal,
    generation: 'all',
    from_seq: asked.seq,
    order: 'desc',
    limit: 1,
    raw: true,
    largeData: false,
    signal,
  });
  // A session that has taken this one's name has the same numbers, and other cursors.
  return { view, stored: events.find(({ cursor }) => cursor === asked.cursor) };
}

function obstacleIn({ view, stored }: Facts): string | false {
  if (!stored) return 'This event is no longer there.';
  if (stored.redacted) return 'This event has been redacted already.';
  return view.hold && 'Nothing can be redacted in a session on legal hold. Lift the hold first.';
}

export function RedactDialog({ view: shown, event, ...props }: SessionDialogProps & { event: RawEvent }) {
  const api = useApi();
  return (
    <CheckedConfirm<Facts>
      {...props}
      fetchFacts={(signal) => fetchFacts(api, shown, event, signal)}
      version={`${shown.session_id} ${shown.hold_id}`}
      question={() => ({
        title: `Redact event ${count(event.seq)}?`,
        verb: 'Redact for good',
        phrase: 'redact',
        danger: true,
      })}
      changes={(before, now) => changesOf(['generation', 'hold'], before.view, now.view)}
      obstacle={obstacleIn}
      action={({ view: { principal, ref, session_id } }) =>
        api.redact(ref, [event.seq], { principal, if_session_id: session_id })
      }
      happened={(_, now) => now.stored?.redacted === true}
    >
      {({ view, stored }) => stored && !stored.redacted && <Consequences view={view} event={stored} />}
    </CheckedConfirm>
  );
}

function Consequences({ view, event }: { view: SessionView; event: RawEvent }) {
  const files = (event.blobs?.length ?? 0) + (event.data_blob ? 1 : 0);
  return (
    <>
      <p>
        This event of <Subject view={view} /> loses its data{files > 0 && ` and ${plural(files, 'file')}`}, and keeps
        its place. This cannot be undone.
      </p>
      <div>
        <p className="muted small">
          {[event.type, event.role].filter(Boolean).join(' · ')} · <Time at={event.at} />
        </p>
        <pre className="text">{event.raw.length > SHOWN_CHARS ? `${event.raw.slice(0, SHOWN_CHARS)}…` : event.raw}</pre>
      </div>
      <p className="muted small">
        Copies stay in other events, the title, earlier forks and a draft that is under way.
      </p>
    </>
  );
}
