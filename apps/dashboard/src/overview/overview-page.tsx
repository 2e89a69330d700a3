import type { Stats } from '#client';
import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { changeQuery, link, useQueryString } from '../shell/address';
import { useApi } from '../shell/api';
import { Refresh, Segmented } from '../ui/controls';
import { bytes, count, plural, shortCount } from '../ui/format';
import { Figure, Page } from '../ui/layout';
import { Loaded, Notice } from '../ui/states';
import { RelativeTime } from '../ui/time';
import { BarChart } from './bar-chart';
import { AvailabilityChart, TopPrincipals } from './breakdowns';
import { Consumers } from './consumers';

const DEFAULT_HOURS = 24;
const PERIODS = [
  { value: 1, caption: '1 hour' },
  { value: 24, caption: '24 hours' },
  { value: 168, caption: '7 days' },
  { value: 720, caption: '30 days' },
];

export function OverviewPage() {
  const api = useApi();
  const hours = Number(useQueryString().hours ?? DEFAULT_HOURS);
  const stats = useQuery({ queryKey: ['stats', hours], queryFn: ({ signal }) => api.admin.stats({ hours, signal }) });
  const consumers = useQuery({ queryKey: ['consumers'], queryFn: ({ signal }) => api.admin.listConsumers({ signal }) });
  const both = { isFetching: stats.isFetching, refetch: () => Promise.all([stats.refetch(), consumers.refetch()]) };
  const actions = (
    <>
      <Segmented label="Period" options={PERIODS} value={hours} onChange={(chosen) => changeQuery({ hours: chosen })} />
      <Refresh query={both} />
    </>
  );
  return (
    <Page title="Overview" lead="What the tenant holds, and how the services are keeping up." actions={actions}>
      <Loaded query={stats}>{(data) => <Overview stats={data} />}</Loaded>
      {stats.isSuccess && <Consumers query={consumers} />}
    </Page>
  );
}

function describeSweep(sweep: Stats['last_sweep']): string {
  if (!sweep) return 'Sweeps destroy what has expired';
  const done = [
    sweep.events_pruned > 0 &&
      `Pruned ${plural(sweep.events_pruned, 'event')} in ${plural(sweep.sessions_pruned, 'session')}`,
    sweep.sessions_forgotten > 0 && `Forgot ${plural(sweep.sessions_forgotten, 'session')}`,
  ];
  return done.filter(Boolean).join('. ') || 'Nothing was due';
}

function Quota({ usage: { bytes: used, max_bytes: most } }: Pick<Stats, 'usage'>) {
  if (most === null) return 'No quota';
  return (
    <>
      <meter aria-label="Use of the quota" value={used} max={most} low={most * 0.8} high={most * 0.95} optimum={0} />
      {used < most ? `${Math.floor((100 * used) / most)}% of` : 'At or over'} a quota of {bytes(most)}
    </>
  );
}

function Overview({ stats }: { stats: Stats }) {
  const { sessions, usage, projection, last_sweep: sweep } = stats;
  const bucketMs = stats.activity.bucket_seconds * 1000;
  const barsOf = (measure: 'events' | 'bytes') =>
    stats.activity.points.map((point) => ({ atMs: Date.parse(point.at), value: point[measure] }));
  const rebuilding = projection.shards.filter((shard) => shard.rebuilding).length;
  const shards = plural(projection.shards.length, 'shard');

  return (
    <>
      {stats.stale && (
        <Notice tone="warn">The projection is behind the log, so these figures may lack the latest writes.</Notice>
      )}
      {usage.max_bytes !== null && usage.bytes >= usage.max_bytes && (
        <Notice tone="danger">The quota is used up, so appends and uploads are refused.</Notice>
      )}
      {sessions.total === 0 && (
        <Notice tone="info">
          No sessions yet. Bring in transcripts with <code>sessionlog import</code>, or take a tour with{' '}
          <code>sessionlog demo</code>.
        </Notice>
      )}
      <dl className="figures">
        <Figure
          label="Sessions"
          value={<Link href="/sessions">{count(sessions.total)}</Link>}
          note="Across all principals"
        />
        <Figure
          label="On legal hold"
          value={<Link href={link('/sessions', { hold: 'true' })}>{count(sessions.held)}</Link>}
          note="Safe from pruning and erasure"
        />
        <Figure label="Stored" value={bytes(usage.bytes)} note={<Quota usage={usage} />} />
        <Figure
          label="Projection lag"
          value={plural(projection.lag, 'commit')}
          note={
            rebuilding > 0
              ? `Rebuilding ${rebuilding} of ${shards}`
              : `${projection.lag === 0 ? 'Up to date' : 'Catching up'} on ${shards}`
          }
        />
        <Figure
          label="Last sweep"
          value={sweep ? <RelativeTime at={sweep.finished_at} /> : 'None yet'}
          note={describeSweep(sweep)}
        />
      </dl>
      <div className="columns">
        <BarChart
          title="Events"
          tone="good"
          bars={barsOf('events')}
          bucketMs={bucketMs}
          formatValue={(value) => plural(value, 'event')}
          formatTick={shortCount}
        />
        <BarChart
          title="Bytes"
          tone="info"
          bars={barsOf('bytes')}
          bucketMs={bucketMs}
          formatValue={bytes}
          formatTick={bytes}
        />
        <AvailabilityChart sessions={sessions} />
        <TopPrincipals principals={stats.top_principals} />
      </div>
    </>
  );
}
