import type { Availability, SessionView } from '#client';
import { Eraser, PenLine, Scale } from 'lucide-react';
import { Link } from 'wouter';
import { link, type Query } from '../shell/address';
import type { Tone } from '../ui/states';

export const AVAILABILITY = {
  retained: { caption: 'Retained', meaning: 'Every event is there', tone: 'good' },
  partial: { caption: 'Partial', meaning: 'The start is missing', tone: 'warn' },
  aged_out: { caption: 'Gone', meaning: 'All events have aged out or been erased', tone: 'plain' },
  unknown: { caption: 'Unknown', meaning: 'The policy or storage cannot be read', tone: 'danger' },
} satisfies Record<Availability, { caption: string; meaning: string; tone: Tone }>;

const AGED_OUT = { ...AVAILABILITY.aged_out, caption: 'Aged out', meaning: 'Retention has removed the events' };

export function StatusBadges({ session }: { session: SessionView }) {
  const { availability, erased_through_seq: erasedThrough } = session;
  const { caption, meaning, tone } = availability === 'aged_out' ? AGED_OUT : AVAILABILITY[availability];
  const allErased = erasedThrough === session.last_seq;
  return (
    <>
      {!allErased && (
        <span className="badge" data-tone={tone} title={meaning}>
          {caption}
        </span>
      )}
      {session.lease && (
        <span className="badge" data-tone="info" title={`Leased to ${session.lease.holder}`}>
          <PenLine /> Running
        </span>
      )}
      {session.hold && (
        <span className="badge" data-tone="info">
          <Scale /> On hold
        </span>
      )}
      {session.erasure && (
        <span className="badge" data-tone="danger">
          <Eraser /> {session.erasure === 'pending' ? 'Erasing' : allErased ? 'Erased' : 'Start erased'}
        </span>
      )}
    </>
  );
}

/** Each leads to the list of sessions: with `filter`, and with this label too. */
export function Labels({
  labels,
  filter = {},
}: {
  labels: SessionView['labels'];
  filter?: Query & { label?: string[] };
}) {
  const linkTo = (label: string) =>
    link('/sessions', { ...filter, label: [...new Set([...(filter.label ?? []), label])] });
  return (
    <ul className="labels">
      {Object.entries(labels).map(([key, value]) => (
        <li key={key}>
          <Link className="clip" href={linkTo(`${key}:${value}`)} title={`${key}:${value}`}>
            <span className="muted">{key}:</span>
            {value}
          </Link>
        </li>
      ))}
    </ul>
  );
}
