import type { Availability, SessionView } from '#client';
import { Eraser, PenLine, Scale } from 'lucide-react';
import { Link } from 'wouter';
import { link } from '../shell/address';
import type { Tone } from '../ui/states';

export const AVAILABILITY = {
  retained: { caption: 'Retained', meaning: 'Every event is there', tone: 'good' },
  partial: { caption: 'Partial', meaning: 'The start is missing', tone: 'warn' },
  aged_out: { caption: 'Aged out', meaning: 'All events are gone', tone: 'plain' },
  unknown: { caption: 'Unknown', meaning: 'The policy or storage cannot be read', tone: 'danger' },
} satisfies Record<Availability, { caption: string; meaning: string; tone: Tone }>;

export function StatusBadges({ session }: { session: SessionView }) {
  const { caption, meaning, tone } = AVAILABILITY[session.availability];
  return (
    <>
      <span className="badge" data-tone={tone} title={meaning}>
        {caption}
      </span>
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
          <Eraser /> {session.erasure === 'pending' ? 'Erasing' : 'Erased'}
        </span>
      )}
    </>
  );
}

export function Labels({ labels }: { labels: SessionView['labels'] }) {
  return (
    <ul className="labels">
      {Object.entries(labels).map(([key, value]) => (
        <li key={key}>
          <Link className="clip" href={link('/sessions', { label: `${key}:${value}` })} title={`${key}:${value}`}>
            <span className="muted">{key}:</span>
            {value}
          </Link>
        </li>
      ))}
    </ul>
  );
}
