import type { Generation, RawEvent } from '#client';
import { OctagonX, RotateCcw } from 'lucide-react';
import { memo } from 'react';
import { causeOf, describeLeaseEnd, describeLoss } from '../session/reasons';
import { count, eventRange, plural } from '../ui/format';
import type { EventWindow } from './event-window';
import { Fold, LongText } from './fold';
import { PartView } from './part-view';
import { RawEventFold } from './raw-event';
import type { Row, Transcript } from './rows';
import { Turn } from './turn';

interface RowViewProps {
  row: Row;
  window: EventWindow;
  callNames: Transcript['callNames'];
  generations: readonly Generation[];
}

function Gap({ missing, reason }: EventWindow) {
  return (
    <div className="gap hatched" role="note">
      <strong>{missing ? describeLoss(reason) : 'The start is unknown'}</strong>
      <p className="muted small">
        {missing
          ? `${eventRange(missing.from_seq, missing.to_seq)} can no longer be read.`
          : 'This conversation began before its first event here.'}
      </p>
    </div>
  );
}

function FoldedEvents({ id, caption, events }: { id: string; caption: string; events: RawEvent[] }) {
  return (
    <div className="aside-row">
      <Fold id={id} faint summary={<span className="clip">{caption}</span>}>
        {() => events.map((event) => <RawEventFold key={event.seq} event={event} />)}
      </Fold>
    </div>
  );
}

export const RowView = memo(function RowView({ row, window, callNames, generations }: RowViewProps) {
  switch (row.kind) {
    case 'turn':
      return (
        <Turn role={row.entry.role} note={row.entry.note} events={row.events}>
          {row.entry.parts.map((part, index) => (
            <PartView key={index} id={`${row.key}.${index}`} part={part} callNames={callNames} />
          ))}
        </Turn>
      );
    case 'stream': {
      const pieces = `streamed in ${plural(row.events.length, 'piece')}`;
      if (row.repeated)
        return <FoldedEvents id={row.key} caption={`The next answer was ${pieces}`} events={row.events} />;
      return (
        <Turn role="assistant" note={pieces} events={row.events}>
          <LongText id={row.key} text={row.text} />
        </Turn>
      );
    }
    case 'compaction':
      return (
        <Turn role="compaction" events={row.events}>
          <LongText id={row.key} text={row.summary} />
        </Turn>
      );
    case 'others':
      return (
        <FoldedEvents
          id={row.key}
          caption={`${plural(row.events.length, 'other event')}: ${[...row.labels].join(', ')}`}
          events={row.events}
        />
      );
    case 'raw':
      return <RawEventFold event={row.events[0]} />;
    case 'generation': {
      const cause = causeOf(row.generation, generations);
      return (
        <p className="divider" data-tone="plain">
          <RotateCcw />
          <span>
            <strong>Generation {count(row.generation)}</strong>
            {cause && `, after ${cause}`}
          </span>
        </p>
      );
    }
    case 'lease-end': {
      const { title, detail, tone } = describeLeaseEnd(row.lease);
      return (
        <p className="divider" data-tone={tone}>
          <OctagonX />
          <span>
            <strong>{title}:</strong> {detail}
          </span>
        </p>
      );
    }
    case 'gap':
      return <Gap {...window} />;
  }
});
