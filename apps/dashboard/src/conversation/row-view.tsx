import type { Generation, RawEvent } from '#client';
import { OctagonX, RotateCcw } from 'lucide-react';
import { memo } from 'react';
import { causeOf, describeLeaseEnd } from '../session/reasons';
import { count, eventRange, plural } from '../ui/format';
import type { EventWindow } from './event-window';
import { Files } from './file-view';
import { Fold, LongText, SHOWN_CHARS } from './fold';
import { lossesOf } from './losses';
import { Parts } from './part-view';
import type { Part } from './parts';
import { RawEventFold } from './raw-event';
import type { Row, Transcript } from './rows';
import { DraftTurn, Turn } from './turn';

interface RowViewProps {
  row: Row;
  window: EventWindow;
  callNames: Transcript['callNames'];
  generations: readonly Generation[];
}

function Gap(window: EventWindow) {
  const notes = window.missing
    ? lossesOf(window).map(({ title, from, to }) => ({ title, text: `${eventRange(from, to)} can no longer be read.` }))
    : [{ title: 'The start is unknown', text: 'This conversation began before its first event here.' }];
  return notes.map(({ title, text }) => (
    <div key={title} className="gap hatched" role="note">
      <strong>{title}</strong>
      <p className="muted small">{text}</p>
    </div>
  ));
}

/** Long text is cut short, and of a draft it is the end that matters. */
const growingEnd = (part: Part): Part =>
  part.text.length > SHOWN_CHARS ? { ...part, text: `…${part.text.slice(1 - SHOWN_CHARS)}` } : part;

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
          <Parts id={row.key} parts={row.entry.parts} callNames={callNames} />
          {row.entry.files && <Files id={row.key} files={row.entry.files} />}
        </Turn>
      );
    case 'stream': {
      const pieces = `streamed in ${plural(row.events.length, 'piece')}`;
      if (row.repeated)
        return <FoldedEvents id={row.key} caption={`The next answer was ${pieces}`} events={row.events} />;
      return (
        <Turn role={row.events[0].role ?? 'assistant'} note={pieces} events={row.events}>
          <Parts id={row.key} parts={row.parts} callNames={callNames} />
        </Turn>
      );
    }
    case 'draft':
      return (
        <DraftTurn>
          <Parts id={row.key} parts={row.parts.map(growingEnd)} callNames={callNames} />
        </DraftTurn>
      );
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
