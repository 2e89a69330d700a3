import type { Availability } from '#client';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { MessagesSquare, SearchX } from 'lucide-react';
import { Link } from 'wouter';
import { useQueryList, useQueryString } from '../shell/address';
import { useApi } from '../shell/api';
import { Refresh, SelectField, TextField } from '../ui/controls';
import { Filters } from '../ui/filters';
import { plural } from '../ui/format';
import { Page } from '../ui/layout';
import { PAGE_SIZE, Pager } from '../ui/pager';
import { Empty, Loaded, Notice } from '../ui/states';
import { LabelFields, lacksKey, MalformedLabel } from './label-filter';
import { SessionTable } from './session-table';
import { Unmatched } from './unmatched';

export function SessionsPage() {
  const api = useApi();
  const { prefix, principal, parent, forked_from, availability, hold, after } = useQueryString();
  const labels = useQueryList('label');
  const malformed = labels.find(lacksKey);
  const filter = {
    prefix,
    principal,
    parent,
    forked_from,
    after,
    label: labels.length > 0 ? labels : undefined,
    availability: availability as Availability | undefined,
    hold: hold === undefined ? undefined : hold === 'true',
  };
  const filtered = Object.values(filter).some((value) => value !== undefined);
  const list = useQuery({
    queryKey: ['sessions', filter],
    queryFn: ({ signal }) => api.admin.listSessions({ ...filter, include: 'last_message', limit: PAGE_SIZE, signal }),
    placeholderData: keepPreviousData,
    enabled: !malformed,
  });
  const matchesNothing = list.isSuccess && !list.isPlaceholderData && list.data.sessions.length === 0;

  return (
    <Page
      title="Sessions"
      lead="Every session of the tenant, newest activity first."
      actions={!malformed && <Refresh query={list} />}
    >
      <Filters>
        <TextField label="Ref starts with" name="prefix" placeholder="Press / to search" />
        <TextField label="Principal" name="principal" />
        {parent && <TextField label="Children of" name="parent" />}
        {forked_from && <TextField label="Forks of" name="forked_from" />}
        <LabelFields labels={labels} />
        <SelectField
          label="Availability"
          name="availability"
          options={{ '': 'Any', retained: 'Retained', partial: 'Partial', aged_out: 'Aged out or erased' }}
        />
        <SelectField label="Legal hold" name="hold" options={{ '': 'Any', true: 'On hold', false: 'Not on hold' }} />
      </Filters>
      {matchesNothing && <Unmatched />}
      {list.data?.stale && (
        <Notice tone="warn">The projection is behind the log, so this list may lack the latest writes.</Notice>
      )}
      {malformed ? (
        <MalformedLabel label={malformed} />
      ) : (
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
      )}
    </Page>
  );
}
