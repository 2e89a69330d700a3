import type { AuditEntry } from '#client';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { ScrollText } from 'lucide-react';
import { Link } from 'wouter';
import { Unmatched } from '../sessions/unmatched';
import { link, personLink, sessionLink, useQueryString } from '../shell/address';
import { useApi } from '../shell/api';
import { Refresh, SelectField, TextField } from '../ui/controls';
import { Filters } from '../ui/filters';
import { count } from '../ui/format';
import { Page } from '../ui/layout';
import { PAGE_SIZE, Pager } from '../ui/pager';
import { Empty, Loaded } from '../ui/states';
import { Time } from '../ui/time';

const CHANGES: Record<string, string> = {
  'session.erase': 'Erased a session',
  'session.redact': 'Redacted events',
  'session.reset': 'Reset a session',
  'session.stop': 'Stopped a run',
  'share.create': 'Shared a session',
  'share.delete': 'Ended a share',
  'admin.consumer.delete': 'Deleted a consumer',
  'admin.principal.erase': 'Erased a principal',
  'admin.hold.put': 'Placed a hold',
  'admin.hold.delete': 'Lifted a hold',
  'admin.policy.put': 'Changed the policy',
  'admin.tokens.revoke': 'Revoked tokens',
  'admin.sweep': 'Started a sweep',
};
const ACTIONS: Record<string, string> = {
  ...CHANGES,
  'admin.principal.export': 'Exported a principal',
  'admin.principal.get': 'Looked up a principal',
  'events.read': 'Read events',
  'messages.read': 'Read messages',
  'draft.read': 'Read a draft',
  'blob.read': 'Read a file',
  search: 'Searched a principal’s sessions',
  'admin.search': 'Searched',
  'share.list': 'Listed shares',
  'admin.consumers.list': 'Listed consumers',
  'session.get': 'Viewed a session',
  'session.generations': 'Listed generations',
  'session.leases': 'Listed leases',
  'sessions.list': 'Listed a principal’s sessions',
  'admin.sessions.list': 'Listed sessions',
  'admin.stats': 'Viewed statistics',
  'admin.policy.dry_run': 'Tried a policy',
  'admin.policy.get': 'Viewed the policy',
  'admin.audit': 'Viewed the audit trail',
};

const OUTCOMES: Record<AuditEntry['outcome'], string> = {
  ok: 'Done',
  denied: 'Denied',
  refused: 'Refused',
  failed: 'Failed',
  unknown: 'Unknown',
};

export function AuditPage() {
  const api = useApi();
  const { principal, ref, actor, action, since, after } = useQueryString();
  const filter = { principal, ref, actor, action, since, after };
  const trail = useQuery({
    queryKey: ['audit', filter],
    queryFn: ({ signal }) => api.admin.audit({ ...filter, limit: PAGE_SIZE, signal }),
    placeholderData: keepPreviousData,
  });
  const actions = { '': 'Any', ...(action && { [action]: action }), ...ACTIONS };

  return (
    <Page
      title="Audit"
      lead="Every admin call and every erasure, newest first. Entries hold no payload."
      actions={<Refresh query={trail} />}
    >
      <Filters>
        <TextField label="Principal" name="principal" placeholder="Press / to search" />
        <TextField label="Ref" name="ref" />
        <TextField label="Actor" name="actor" />
        <SelectField label="Action" name="action" options={actions} />
        <TextField label="Since" name="since" type="datetime-local" />
      </Filters>
      {trail.data?.entries.length === 0 && !trail.isPlaceholderData && <Unmatched />}
      <Loaded query={trail}>
        {(page) => (
          <div className="card" aria-busy={trail.isFetching}>
            {page.entries.length > 0 ? (
              <AuditTable entries={page.entries} />
            ) : (
              <Empty icon={ScrollText} title={page.has_more ? 'No match on this page' : 'No entry matches'}>
                {page.has_more ? 'Older pages may have some. ' : 'Names are compared exactly. '}
                <Link href="/audit">Clear the filters</Link>
              </Empty>
            )}
            {(page.entries.length > 0 || page.has_more || after) && (
              <Pager summary={`${count(page.entries.length)} on this page`} page={page} busy={trail.isFetching} />
            )}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function AuditTable({ entries }: { entries: AuditEntry[] }) {
  return (
    <div className="scrolls">
      <table aria-label="Audit trail">
        <thead>
          <tr>
            <th>Time</th>
            <th>Actor</th>
            <th>Action</th>
            <th>Principal</th>
            <th>Ref</th>
            <th>Outcome</th>
          </tr>
        </thead>
        <tbody>
          {entries.map(({ at, actor, token_id, action, outcome, code, details, principal, ref }, index) => (
            <tr key={index} data-row={`${at} ${action}`}>
              <td className="muted">
                <Time at={at} />
              </td>
              <td className="clip" title={token_id ? `${actor}, with the token ${token_id}` : actor}>
                <Link href={link('/audit', { actor })}>{actor}</Link>
              </td>
              <td>
                {/* The labels say that it happened. */}
                {(outcome === 'ok' || outcome === 'unknown') && (
                  <span className={action in CHANGES ? 'name' : undefined}>{ACTIONS[action]}</span>
                )}{' '}
                <code className="muted">{action}</code>
                <Details details={details} />
              </td>
              <td className="clip">
                {principal && (
                  <Link href={personLink(principal)} title={principal}>
                    {principal}
                  </Link>
                )}
              </td>
              <td className="clip">
                {principal && ref ? (
                  <Link href={sessionLink({ principal, ref })} title={ref}>
                    {ref}
                  </Link>
                ) : (
                  ref
                )}
              </td>
              <td>
                <span className={outcome === 'ok' || outcome === 'unknown' ? 'muted' : 'name'}>
                  {OUTCOMES[outcome]}
                </span>{' '}
                {code && <code className="muted">{code}</code>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Details({ details }: Pick<AuditEntry, 'details'>) {
  const text = Object.entries(details)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
    .join(', ');
  return text ? <div className="muted audit-details">{text}</div> : null;
}
