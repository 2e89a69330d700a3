import type { SessionList, SessionView } from '#client';
import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { link, sessionLink } from '../shell/address';
import { pollWhile, useApi } from '../shell/api';
import { count } from '../ui/format';
import { Fact } from '../ui/layout';

const SHOWN = 5;

/** Facts for a session's details: where it comes from, and what came of it. */
export function Relatives({ view }: { view: SessionView }) {
  const { principal, parent, forked_from: source } = view;
  return (
    <>
      {parent !== null && (
        <Fact label="Parent">
          <Link href={sessionLink({ principal, ref: parent })}>{parent}</Link>
        </Fact>
      )}
      {source && (
        <Fact label="Forked from">
          <Link href={sessionLink({ principal, ref: source.ref }, source.through_seq || undefined)}>
            {source.ref}, at event {count(source.through_seq)}
          </Link>
        </Fact>
      )}
      <Offspring label="Children" view={view} relation="parent" />
      <Offspring label="Forks" view={view} relation="forked_from" />
    </>
  );
}

interface OffspringProps {
  label: string;
  view: SessionView;
  relation: 'parent' | 'forked_from';
}

function Offspring({ label, view: { principal, ref }, relation }: OffspringProps) {
  const api = useApi();
  const filter = { principal, [relation]: ref };
  const { data, error } = useQuery({
    queryKey: ['session', principal, ref, relation],
    queryFn: ({ signal }) => api.admin.listSessions({ ...filter, limit: SHOWN, signal }),
    // A stale list may lack some, and would pass for the whole.
    refetchInterval: pollWhile<SessionList>((list) => list.stale),
  });
  if (!error && !data?.sessions.length && !data?.has_more) return null;
  return (
    <Fact label={label}>
      <ul>
        {data?.sessions.map((session) => (
          <li key={session.ref} className="clip" title={session.title ?? undefined}>
            <Link href={sessionLink(session)}>{session.ref}</Link>
          </li>
        ))}
        {(error ?? data?.has_more) && (
          <li>
            {error && 'Could not be loaded. '}
            <Link href={link('/sessions', filter)}>List all</Link>
          </li>
        )}
      </ul>
    </Fact>
  );
}
