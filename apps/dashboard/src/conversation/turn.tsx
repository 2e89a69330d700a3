import type { RawEvent } from '#client';
import {
  Bot,
  Braces,
  MessageSquare,
  PenLine,
  Settings2,
  Shrink,
  SquareTerminal,
  User,
  Wrench,
  type LucideIcon,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { Tone } from '../ui/states';
import { useOpened } from './fold';
import { RawEventFold, RawJson, RedactButton, Stamp } from './raw-event';

const SPEAKERS = new Map<string, { name: string; icon: LucideIcon; tone: Tone }>([
  ['user', { name: 'User', icon: User, tone: 'info' }],
  ['assistant', { name: 'Assistant', icon: Bot, tone: 'good' }],
  ['model', { name: 'Model', icon: Bot, tone: 'good' }],
  ['tool', { name: 'Tool', icon: Wrench, tone: 'plain' }],
  ['shell', { name: 'Shell', icon: SquareTerminal, tone: 'plain' }],
  ['system', { name: 'System', icon: Settings2, tone: 'warn' }],
  ['developer', { name: 'Developer', icon: Settings2, tone: 'warn' }],
  ['compaction', { name: 'Context compacted', icon: Shrink, tone: 'warn' }],
]);

interface TurnProps {
  role: string;
  note?: string;
  events: [RawEvent, ...RawEvent[]];
  children: ReactNode;
}

export function Turn({ role, note, events, children }: TurnProps) {
  const [first] = events;
  const { name, icon: Icon, tone } = SPEAKERS.get(role) ?? { name: role, icon: MessageSquare, tone: 'plain' };
  const [raw, setRaw] = useOpened(`source ${first.seq}`);
  return (
    <article className={role === 'tool' ? 'turn brief' : 'turn'} data-tone={tone} aria-label={name}>
      <Icon />
      <header>
        <strong className="clip">{name}</strong>
        {note && <span className="muted small clip">{note}</span>}
        <Stamp event={first} />
        {events.length === 1 && <RedactButton event={first} />}
        <button type="button" className="quiet" title="Raw JSON" aria-pressed={raw} onClick={() => setRaw(!raw)}>
          <Braces />
        </button>
      </header>
      <div className="parts">
        {children}
        {raw &&
          (events.length === 1 ? (
            <RawJson event={first} />
          ) : (
            events.map((event) => <RawEventFold key={event.seq} event={event} />)
          ))}
      </div>
    </article>
  );
}

/** An answer that is being written, and is no event yet. */
export function DraftTurn({ children }: { children: ReactNode }) {
  return (
    <article className="turn" data-tone="info" aria-label="Draft">
      <PenLine />
      <header>
        <strong>Draft</strong>
        <span className="muted small clip">being written, not stored</span>
      </header>
      <div className="parts">{children}</div>
    </article>
  );
}
