import type { ConsumerList } from '#client';
import type { UseQueryResult } from '@tanstack/react-query';
import { Workflow } from 'lucide-react';
import { count, duration, plural } from '../ui/format';
import { Card } from '../ui/layout';
import { Empty, Loaded, type Tone } from '../ui/states';
import { RelativeTime } from '../ui/time';

type Consumer = ConsumerList['consumers'][number];

const STATES: Record<Consumer['state'], { caption: string; tone: Tone }> = {
  active: { caption: 'Active', tone: 'good' },
  idle: { caption: 'No worker', tone: 'warn' },
  stuck: { caption: 'Stuck', tone: 'danger' },
  lost: { caption: 'Missed changes', tone: 'danger' },
};

function Row({ consumer }: { consumer: Consumer }) {
  const { name, state, stuck, lag, lag_seconds: lagSeconds } = consumer;
  return (
    <tr>
      <td>
        <span className="name">{name}</span>
        {stuck && (
          <div className="muted audit-details">
            After {plural(stuck.attempts, 'attempt')}: {stuck.error}
          </div>
        )}
      </td>
      <td>
        <span className="badge" data-tone={STATES[state].tone}>
          {STATES[state].caption}
        </span>
      </td>
      <td className="number">{lag === null ? 'Unknown' : count(lag)}</td>
      <td className="number">{lag && lagSeconds !== null ? duration(lagSeconds) : '–'}</td>
      <td className="muted">
        <RelativeTime at={consumer.seen_at} />
      </td>
    </tr>
  );
}

export function Consumers({ query }: { query: UseQueryResult<ConsumerList> }) {
  return (
    <Loaded query={query}>
      {({ consumers }) => (
        <Card title="Feed consumers">
          {consumers.length === 0 ? (
            <Empty icon={Workflow} title="No consumer">
              A worker that calls <code>log.consume</code> appears here, with how far it is behind.
            </Empty>
          ) : (
            <div className="scrolls">
              <table>
                <thead>
                  <tr>
                    <th>Name</th>
                    <th>State</th>
                    <th className="number">Changes waiting</th>
                    <th className="number">Oldest</th>
                    <th>Last seen</th>
                  </tr>
                </thead>
                <tbody>
                  {consumers.map((consumer) => (
                    <Row key={consumer.name} consumer={consumer} />
                  ))}
                </tbody>
              </table>
            </div>
          )}
        </Card>
      )}
    </Loaded>
  );
}
