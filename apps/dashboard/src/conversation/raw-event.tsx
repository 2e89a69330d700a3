import type { RawEvent } from '#client';
import { Eraser } from 'lucide-react';
import { Link } from 'wouter';
import { link, useQueryString } from '../shell/address';
import { count } from '../ui/format';
import { Time } from '../ui/time';
import { Fold, LongText } from './fold';
import { indentJson } from './json';
import { Preview } from './part-view';
import { useShownSession } from './shown-session';

/** An event's own time or else the server's, and its number as a link that can be shared. */
export function Stamp({ event }: { event: RawEvent }) {
  const href = link('/session', { ...useQueryString(), seq: event.seq, find: null });
  // RFC 3339 has leap seconds, and `Date` has none.
  const ownTime = event.time && !Number.isNaN(Date.parse(event.time)) && event.time;
  return (
    <span className="stamp">
      {ownTime ? <Time at={ownTime} /> : <Time at={event.at} format="dayAndSecond" />}
      <Link replace href={href} title="Link to this event">
        #{count(event.seq)}
      </Link>
    </span>
  );
}

/** The whole event, with the tokens of `data` exactly as they were appended. */
export function RawJson({ event }: { event: RawEvent }) {
  const { seq, generation, at, time, type, role, id, system, blobs, data_blob, redacted } = event;
  const envelope = JSON.stringify({ seq, generation, at, time, type, role, id, system, blobs, data_blob, redacted });
  return <LongText id={`json ${seq}`} code text={indentJson(`${envelope.slice(0, -1)},"data":${event.raw}}`)} />;
}

export function RedactButton({ event, caption }: { event: RawEvent; caption?: string }) {
  const { askToRedact } = useShownSession();
  if (event.redacted) return null;
  return (
    <button
      type="button"
      className="quiet redact"
      title={`Redact event ${count(event.seq)}`}
      onClick={() => askToRedact(event)}
    >
      <Eraser /> {caption}
    </button>
  );
}

export function RawEventFold({ event }: { event: RawEvent }) {
  const summary = (
    <>
      <strong className="clip">{[event.type, event.role].filter(Boolean).join(' · ')}</strong>
      <Preview text={event.redacted ? 'redacted' : event.raw} />
      <span className="stamp">#{count(event.seq)}</span>
    </>
  );
  return (
    <Fold id={`raw ${event.seq}`} summary={summary}>
      {() => (
        <>
          <RawJson event={event} />
          <RedactButton event={event} caption="Redact" />
        </>
      )}
    </Fold>
  );
}
