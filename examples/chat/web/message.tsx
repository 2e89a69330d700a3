import type { MessageState } from '@sessionlog/client/ai-sdk';
import type { FileUIPart } from 'ai';
import { FileText, Utensils } from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { useSearchParams } from 'wouter';
import type { ChatMessage } from '../server/assistant';

type Part = ChatMessage['parts'][number];
type OnApproval = (response: { id: string; approved: boolean }) => unknown;

const NOTES: Record<MessageState, string> = {
  stopped: 'Stopped',
  interrupted: 'Interrupted',
  failed: 'Failed',
  removed: 'This message was removed.',
};

interface Props {
  message: ChatMessage;
  state: MessageState | undefined;
  /** Absent where a tool call can no longer be answered. */
  onApproval?: OnApproval;
  children?: ReactNode;
}

export function MessageView({ message, state, onApproval, children }: Props) {
  const article = useRef<HTMLElement>(null);
  const isFound = useSearchParams()[0].get('message') === message.id;
  useEffect(() => {
    if (isFound) article.current?.scrollIntoView({ block: 'center' });
  }, [isFound]);

  return (
    <article
      ref={article}
      className={message.role}
      data-found={isFound}
      aria-label={message.role === 'user' ? 'User' : 'Assistant'}
    >
      <div className="content">
        {state !== 'removed' &&
          message.parts.map((part, index) => <PartView key={index} part={part} onApproval={onApproval} />)}
        {state && <p className="note">{NOTES[state]}</p>}
      </div>
      {children}
    </article>
  );
}

function PartView({ part, onApproval }: { part: Part; onApproval?: OnApproval }) {
  switch (part.type) {
    case 'text':
      return <p className="text">{part.text}</p>;
    case 'reasoning':
      return (
        <details>
          <summary>Reasoning</summary>
          <p className="text muted">{part.text}</p>
        </details>
      );
    case 'file':
      return <Attachment {...part} />;
    case 'tool-bookTable':
      return <Booking part={part} onApproval={onApproval} />;
    default:
      return null;
  }
}

function Attachment({ url, mediaType, filename = 'Attachment' }: FileUIPart) {
  if (mediaType.startsWith('image/')) return <img src={url} alt={filename} />;
  return (
    <a className="button" href={url} download={filename}>
      <FileText size={17} aria-hidden /> {filename}
    </a>
  );
}

function Booking({ part, onApproval }: { part: Extract<Part, { type: 'tool-bookTable' }>; onApproval?: OnApproval }) {
  return (
    <div className="tool row" role="group" aria-label="Booking">
      <Utensils size={17} aria-hidden />
      <span className="grow">
        {part.input?.time ? `A table for ${part.input.guests} at ${part.input.time}` : 'A table'}
      </span>
      {part.state === 'approval-requested' && onApproval ? (
        <>
          <button onClick={() => onApproval({ id: part.approval.id, approved: false })}>Deny</button>
          <button className="primary" onClick={() => onApproval({ id: part.approval.id, approved: true })}>
            Approve
          </button>
        </>
      ) : (
        <strong>{outcomeOf(part)}</strong>
      )}
    </div>
  );
}

function outcomeOf(part: Extract<Part, { type: 'tool-bookTable' }>): string {
  if (part.state === 'output-available') return `Booked: table ${part.output.table}`;
  if (part.state === 'output-error') return part.errorText;
  if (part.state === 'output-denied') return 'Denied';
  return part.state === 'approval-requested' ? 'Not answered' : 'Working…';
}
