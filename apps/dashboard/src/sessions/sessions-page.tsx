import type { Availability, SessionView } from '#client';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { MessagesSquare, SearchX } from 'lucide-react';
import { Link } from 'wouter';
import { personLink, sessionLink, useQueryString } from '../shell/address';
import { useApi } from '../shell/api';
import { Refresh, SelectField, TextField } from '../ui/controls';
import { Filters } from '../ui/filters';
import { count, plural } from '../ui/format';
import { Page } from '../ui/layout';
import { PAGE_SIZE, Pager } from '../ui/pager';
import { Empty, Loaded, Notice } from '../ui/states';
import { RelativeTime } from '../ui/time';
import { Labels, StatusBadges } from './badges';

export function SessionsPage() {
  const api = useApi();
  const { prefix, principal, label, availability, hold, after } = useQueryString();
  const filter = {
    prefix,
    principal,
    label,
    after,
    availability: availability as Availability | undefined,
    hold: hold === undefined ? undefined : hold === 'true',
  };
  const filtered = Object.values(filter).some((value) => value !== undefined);
  const list = useQuery({
    queryKey: ['sessions', filter],
    queryFn: ({ signal }) => api.admin.listSessions({ ...filter, limit: PAGE_SIZE, signal }),
    placeholderData: keepPreviousData,
  });

  return (
    <Page
      title="Sessions"
      lead="Every session of the tenant, newest activity first."
      actions={<Refresh query={list} />}
    >
      <Filters>
        <TextField label="Ref starts with" name="prefix" placeholder="Press / to search" />
        <TextField label="Principal" name="principal" />
        <TextField label="Label" name="label" placeholder="key:value" />
        <SelectField
          label="Availability"
          name="availability"
          options={{ '': 'Any', retained: 'Retained', partial: 'Partial', aged_out: 'Aged out' }}
        />
        <SelectField label="Legal hold" name="hold" options={{ '': 'Any', true: 'On hold', false: 'Not on hold' }} />
      </Filters>
      {list.data?.stale && (
        <Notice tone="warn">The projection is behind the log, so this list may lack the latest writes.</Notice>
      )}
      <Loaded query={list}>
        {(page) => (
          <div className="card" aria-busy={list.isFetching}>
            {page.sessions.length > 0 ? (
              <SessionTable sessions={page.sessions} />
            ) : filtered ? (
              <Empty icon={SearchX} title={page.has_more ? 'No match on this page' : 'No session matches'}>
                {page.has_more ? 'Older pages may have some. ' : 'Names are compared exactly. '}
                <Link href="/sessions">Clear the filters</Link>
              </Empty>
            ) : (
              <Empty icon={MessagesSquare} title="No sessions yet">
                The first write creates one. Bring in transcripts with <code>sessionlog import</code>, or take a tour
                with <code>sessionlog demo</code>.
              </Empty>
            )}
            {(page.sessions.length > 0 || page.has_more || after) && (
              <Pager
                summary={`${plural(page.sessions.length, 'session')} on this page`}
                page={page}
                busy={list.isFetching}
              />
            )}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function SessionTable({ sessions }: { sessions: SessionView[] }) {
  return (
    <div className="scrolls">
      <table aria-label="Sessions">
        <thead>
          <tr>
            <th>Ref</th>
            <th>Principal</th>
            <th>Status</th>
            <th>Labels</th>
            <th className="number">Events</th>
            <th className="number">Generation</th>
            <th className="number">Last event</th>
          </tr>
        </thead>
        <tbody>
          {sessions.map((session) => (
            <tr key={sessionLink(session)}>
              <td className="clip name" title={session.ref}>
                <Link href={sessionLink(session)}>{session.ref}</Link>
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
                <Labels labels={session.labels} />
              </td>
              <td className="number">{count(session.last_seq)}</td>
              <td className="number">{count(session.generation)}</td>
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
