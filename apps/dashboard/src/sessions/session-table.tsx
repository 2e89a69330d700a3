import type { SessionView } from '#client';
import { CornerDownRight, GitFork } from 'lucide-react';
import { Link } from 'wouter';
import { personLink, sessionLink, useQueryList, useQueryString } from '../shell/address';
import { count } from '../ui/format';
import { RelativeTime } from '../ui/time';
import { Labels, StatusBadges } from './badges';

export function SessionTable({ sessions }: { sessions: SessionView[] }) {
  const filter = { ...useQueryString(), label: useQueryList('label'), after: null };
  return (
    <div className="scrolls">
      <table className="sessions" aria-label="Sessions">
        <thead>
          <tr>
            <th>Session</th>
            <th>Last message</th>
            <th>Principal</th>
            <th>Status</th>
            <th>Labels</th>
            <th className="number">Events</th>
            <th className="number">Last event</th>
          </tr>
        </thead>
        <tbody>
          {sessions.map((session) => (
            <tr key={sessionLink(session)} data-row={sessionLink(session)}>
              <td>
                <Names session={session} />
              </td>
              <td className="preview">
                <LastMessage session={session} />
              </td>
              <td className="clip" title={session.principal}>
                <Link href={personLink(session.principal)}>{session.principal}</Link>
              </td>
              <td>
                <div className="row">
                  <StatusBadges session={session} />
                </div>
              </td>
              <td>
                <Labels labels={session.labels} filter={filter} />
              </td>
              <td className="number">
                {count(session.last_seq)}
                {session.generation > 1 && <div className="muted small">generation {count(session.generation)}</div>}
              </td>
              <td className="number muted">
                {session.last_event_at ? <RelativeTime at={session.last_event_at} /> : 'none'}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Names({ session }: { session: SessionView }) {
  const { principal, ref, title, parent, forked_from: source } = session;
  return (
    <>
      <div className="clip name" title={title || ref}>
        <Link href={sessionLink(session)}>
          <bdi>{title || ref}</bdi>
        </Link>
      </div>
      {title && (
        <div className="clip muted small" title={ref}>
          {ref}
        </div>
      )}
      {parent !== null && (
        <div className="clip muted small">
          <CornerDownRight /> Child of <Link href={sessionLink({ principal, ref: parent })}>{parent}</Link>
        </div>
      )}
      {source && (
        <div className="clip muted small">
          <GitFork /> Fork of <Link href={sessionLink({ principal, ref: source.ref })}>{source.ref}</Link>
        </div>
      )}
    </>
  );
}

function LastMessage({ session: { last_message: message } }: { session: SessionView }) {
  if (!message) return null;
  return (
    <p className="small">
      {message.role && <span className="muted">{message.role}: </span>}
      {message.text ? <bdi>{message.text}</bdi> : <i className="muted">no text</i>}
    </p>
  );
}
