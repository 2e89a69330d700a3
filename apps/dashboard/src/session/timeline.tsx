import type { Generation } from '#client';
import { Check, OctagonX, PenLine, RotateCcw, Scissors } from 'lucide-react';
import { useMemo, useState } from 'react';
import { firstRetained, type EventWindow } from '../conversation/event-window';
import { lossesOf } from '../conversation/losses';
import { count, duration, eventRange } from '../ui/format';
import { Card } from '../ui/layout';
import { Failure, Loading } from '../ui/states';
import { Time } from '../ui/time';
import { momentsOf, type Moment } from './moments';
import type { useGenerations, useLeases } from './use-session';

interface TimelineProps {
  generations: ReturnType<typeof useGenerations>;
  leases: ReturnType<typeof useLeases>;
  window: EventWindow;
  lastSeq: number;
  goTo: (seq: number) => void;
}

const ICONS = { generation: RotateCcw, running: PenLine, finished: Check, stopped: OctagonX };
const FIRST_MOMENTS = 6;
const MORE_MOMENTS = 50;
/** Earlier generations share one segment, since the bar has no room for more. */
const MAX_SEGMENTS = 24;

export function Timeline({ generations, leases, window, lastSeq, goTo }: TimelineProps) {
  const [shown, setShown] = useState(FIRST_MOMENTS);
  const moments = useMemo(() => momentsOf(generations.data ?? [], leases.data ?? []), [generations.data, leases.data]);
  const error = generations.error ?? leases.error;
  if (error)
    return (
      <Card title="Timeline">
        <Failure error={error} retry={() => Promise.all([generations.refetch(), leases.refetch()])} />
      </Card>
    );
  if (!generations.data || !leases.data)
    return (
      <Card title="Timeline">
        <Loading />
      </Card>
    );

  const showMore = () => {
    setShown(shown + MORE_MOMENTS);
    if (leases.hasNextPage && shown + MORE_MOMENTS > leases.data.length) void leases.fetchNextPage();
  };

  return (
    <Card title="Timeline">
      <div className="body stack">
        {lastSeq > 0 && <Span generations={generations.data} window={window} lastSeq={lastSeq} goTo={goTo} />}
        <ol className="moments">
          {moments.slice(0, shown).map((moment) => (
            <MomentItem key={moment.key} moment={moment} />
          ))}
          {lossesOf(window)
            .toReversed()
            .map(({ title, from, to }) => (
              <li key={title} data-tone="warn">
                <Scissors />
                <strong>{title}</strong>
                <p>{eventRange(from, to)}</p>
              </li>
            ))}
        </ol>
        {(moments.length > shown || leases.hasNextPage) && (
          <button type="button" className="button" onClick={showMore}>
            Show earlier
          </button>
        )}
      </div>
    </Card>
  );
}

function MomentItem({ moment: { kind, tone, title, detail, reason, at, since } }: { moment: Moment }) {
  const Icon = ICONS[kind];
  return (
    <li data-tone={tone}>
      <Icon />
      <strong>{title}</strong> {kind === 'stopped' && <code className="muted">{reason}</code>}
      {detail && <p>{detail}</p>}
      {at && (
        <p>
          <Time at={at} format="dayAndSecond" />
          {since && `, after ${duration((Date.parse(at) - Date.parse(since)) / 1000)}`}
        </p>
      )}
    </li>
  );
}

/** The session from its first event to its last, to scale: what is gone, then each generation. */
function Span({
  generations,
  window,
  lastSeq,
  goTo,
}: { generations: Generation[] } & Pick<TimelineProps, 'window' | 'lastSeq' | 'goTo'>) {
  let next = firstRetained(window);
  const segments: { name: string; from: number; to: number; current: boolean }[] = [];
  for (const { generation, last_seq, ended_at } of generations.slice(-MAX_SEGMENTS)) {
    const to = ended_at ? (last_seq ?? 0) : lastSeq;
    if (to < next) continue;
    const shared = segments.length === 0 && generations.length > MAX_SEGMENTS;
    segments.push({ name: `${shared ? '≤' : ''}${count(generation)}`, from: next, to, current: !ended_at });
    next = to + 1;
  }

  return (
    <figure>
      <div className="span">
        {lossesOf(window).map(({ title, from, to }) => (
          <div
            key={title}
            className="hatched"
            role="img"
            title={`${title}: ${eventRange(from, to).toLowerCase()}`}
            style={{ flexGrow: to - from + 1 }}
          />
        ))}
        {segments.map(({ name, from, to, current }) => {
          const label = `Generation ${name}: ${eventRange(from, to).toLowerCase()}`;
          return (
            <button
              key={name}
              type="button"
              className={current ? 'current' : undefined}
              title={label}
              aria-label={label}
              style={{ flexGrow: to - from + 1 }}
              onClick={() => goTo(from)}
            >
              {name}
            </button>
          );
        })}
      </div>
      <figcaption className="span-ends">
        <span>#1</span>
        <span>Events by generation</span>
        <span>#{count(lastSeq)}</span>
      </figcaption>
    </figure>
  );
}
