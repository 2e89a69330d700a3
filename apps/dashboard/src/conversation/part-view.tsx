import { Brain, CircleX, CornerDownRight, Paperclip, Wrench } from 'lucide-react';
import { use } from 'react';
import { Fold, LongText, Sought } from './fold';
import type { Part } from './parts';

const PREVIEW_CHARS = 200;

export function Preview({ text }: { text: string }) {
  return <code className="clip muted">{text.slice(0, PREVIEW_CHARS)}</code>;
}

function headingOf(part: Exclude<Part, { kind: 'text' | 'refusal' }>, callNames: ReadonlyMap<string, string>) {
  switch (part.kind) {
    case 'thinking':
      return { Icon: Brain, name: 'Thinking' };
    case 'call':
      return { Icon: Wrench, name: part.name || 'Tool call' };
    case 'attachment':
      return { Icon: Paperclip, name: part.name };
    case 'result': {
      const tool = part.name ?? callNames.get(part.callId ?? '') ?? 'Tool';
      return part.failed
        ? { Icon: CircleX, name: `${tool} failed` }
        : { Icon: CornerDownRight, name: `${tool} result` };
    }
  }
}

interface PartsProps {
  id: string;
  parts: readonly Part[];
  callNames: ReadonlyMap<string, string>;
}

export function Parts({ id, parts, callNames }: PartsProps) {
  return parts.map((part, index) => <PartView key={index} id={`${id}.${index}`} part={part} callNames={callNames} />);
}

function PartView({ id, part, callNames }: Omit<PartsProps, 'parts'> & { part: Part }) {
  const sought = use(Sought);
  // Providers send encrypted reasoning as an empty block.
  if (part.text === '' && (part.kind === 'text' || part.kind === 'thinking')) return null;
  if (part.kind === 'text') return <LongText id={id} text={part.text} />;
  if (part.kind === 'refusal')
    return (
      <div className="refusal" data-tone="warn">
        <strong>Refusal</strong>
        <LongText id={id} text={part.text} />
      </div>
    );
  const { Icon, name } = headingOf(part, callNames);
  return (
    <Fold
      id={id}
      openAtFirst={part.kind === 'result' && sought !== '' && part.text.includes(sought)}
      tone={part.kind === 'result' && part.failed ? 'danger' : 'plain'}
      summary={
        <>
          <Icon />
          <strong className="clip">{name}</strong>
          <Preview text={part.text} />
        </>
      }
    >
      {() => <LongText id={id} text={part.text || '(empty)'} code={part.kind !== 'thinking'} />}
    </Fold>
  );
}
