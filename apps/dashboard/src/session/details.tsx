import type { Retention, SessionView } from '#client';
import { Link } from 'wouter';
import { Labels } from '../sessions/badges';
import { link } from '../shell/address';
import { count, duration, plural } from '../ui/format';
import { Card, Fact } from '../ui/layout';
import { Time } from '../ui/time';
import { Relatives } from './relatives';

const SOURCES = { legal_hold: 'legal hold', tenant_override: 'tenant’s policy', deployment_default: 'default' };

function describeRetention({ policy, message_ttl_days: days, source }: Retention): string {
  if (policy === 'unknown') return 'Unknown';
  const window = policy === 'window' && days !== null ? duration(days * 86_400) : 'For ever';
  return source ? `${window} (${SOURCES[source]})` : window;
}

export function Details({ view, lastSeq }: { view: SessionView; lastSeq: number }) {
  const { principal, ref, labels, reset } = view;
  const ownReset = Object.entries(reset).map(([field, value]) => `${field}: ${value}`);
  return (
    <Card
      title="Details"
      note={
        <span className="row muted small">
          <Link href={link('/search', { principal, ref })}>Search it</Link>·
          <Link href={link('/audit', { principal, ref })}>Audit trail</Link>
        </span>
      }
    >
      <dl className="body facts">
        <Fact label="Events">{count(lastSeq)}</Fact>
        <Fact label="Started">{view.started_at ? <Time at={view.started_at} /> : 'Unknown'}</Fact>
        <Fact label="Next reset">{view.expires_at ? <Time at={view.expires_at} /> : 'None due'}</Fact>
        {ownReset.length > 0 && <Fact label="Own reset">{ownReset.join(', ')}</Fact>}
        <Fact label="Kept">{describeRetention(view.retention)}</Fact>
        {view.lease && <Fact label="Writer">{view.lease.holder}</Fact>}
        <Relatives view={view} />
        {view.redaction && (
          <Fact label="Redacted">
            {plural(view.redactions, 'event')}
            {view.redaction === 'pending' && ', being destroyed'}
          </Fact>
        )}
        {view.erasure && (
          <Fact label="Erasure">{view.erasure === 'pending' ? 'Unreadable, being destroyed' : 'Complete'}</Fact>
        )}
        {Object.keys(labels).length > 0 && (
          <Fact label="Labels">
            <Labels labels={labels} />
          </Fact>
        )}
        <Fact label="Session id">
          <code>{view.session_id}</code>
        </Fact>
      </dl>
    </Card>
  );
}
