import { scaleLinear, scaleTime } from 'd3-scale';
import { useState, type KeyboardEvent } from 'react';
import { time } from '../ui/format';
import { Card } from '../ui/layout';
import type { Tone } from '../ui/states';

interface BarChartProps {
  title: string;
  tone: Tone;
  /** One for each bucket, without holes. */
  bars: { atMs: number; value: number }[];
  bucketMs: number;
  formatValue: (value: number) => string;
  formatTick: (value: number) => string;
}

const STEPS: Partial<Record<string, number>> = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

export function BarChart({ title, tone, bars, bucketMs, formatValue, formatTick }: BarChartProps) {
  const [picked, pick] = useState<number>();
  const values = bars.map((bar) => bar.value);
  const total = values.reduce((sum, value) => sum + value, 0);
  const y = scaleLinear([0, Math.max(4, ...values)], [0, 100]).nice(4);
  const x = scaleTime([bars[0]?.atMs ?? 0, (bars.at(-1)?.atMs ?? 0) + bucketMs], [0, 100]);
  const last = bars.length - 1;
  const describe = (bar: BarChartProps['bars'][number]) =>
    `${time(bar.atMs, 'dayAndMinute')} · ${formatValue(bar.value)}`;
  const pickedBar = picked === undefined ? undefined : bars[picked];

  const step = (event: KeyboardEvent) => {
    const by = STEPS[event.key];
    if (by === undefined) return;
    event.preventDefault();
    pick(Math.max(0, Math.min(last, (picked ?? last) + by)));
  };

  return (
    <Card
      title={title}
      note={
        <output className="muted small">
          {pickedBar ? describe(pickedBar) : `${formatValue(total)} in this period`}
        </output>
      }
    >
      <div className="body">
        <div className="chart" data-tone={tone}>
          <div className="scale" aria-hidden>
            {y.ticks(4).map((tick) => (
              <span key={tick} style={{ bottom: `${y(tick)}%` }}>
                {formatTick(tick)}
              </span>
            ))}
          </div>
          <div
            className="plot"
            role="group"
            aria-label={`${title} over time. The arrow keys read each bar.`}
            tabIndex={0}
            onKeyDown={step}
            onFocus={() => pick(picked ?? last)}
            onBlur={() => pick(undefined)}
            onPointerLeave={() => pick(undefined)}
          >
            {y.ticks(4).map((tick) => (
              <div key={tick} className="rule" style={{ bottom: `${y(tick)}%` }} />
            ))}
            {bars.map((bar, index) => (
              <div
                key={bar.atMs}
                className={index === picked ? 'slot picked' : 'slot'}
                onPointerEnter={() => pick(index)}
              >
                {bar.value > 0 && <i style={{ height: `max(2px, ${y(bar.value)}%)` }} />}
              </div>
            ))}
          </div>
          <div className="times" aria-hidden>
            {x.ticks(5).map((tick) => (
              <span key={tick.getTime()} style={{ left: `${x(tick)}%` }}>
                {time(tick, tick.getHours() + tick.getMinutes() === 0 ? 'day' : 'minute')}
              </span>
            ))}
          </div>
        </div>
      </div>
    </Card>
  );
}
