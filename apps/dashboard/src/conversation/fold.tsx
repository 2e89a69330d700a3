import { ChevronRight } from 'lucide-react';
import { createContext, use, useState, type ReactNode } from 'react';
import { count } from '../ui/format';
import { Marked } from '../ui/marked';
import type { Tone } from '../ui/states';

/** What the reader has opened. Rows are unmounted when scrolled away, so they cannot keep this themselves. */
export const Opened = createContext(new Set<string>());

/** The words of a search's hit, within the row that it leads to. */
export const Sought = createContext('');

export function useOpened(id: string, atFirst = false): [boolean, (open: boolean) => void] {
  const opened = use(Opened);
  const [open, setOpen] = useState(atFirst || opened.has(id));
  const remember = (next: boolean) => {
    if (next) opened.add(id);
    else opened.delete(id);
    setOpen(next);
  };
  return [open, remember];
}

interface FoldProps {
  id: string;
  summary: ReactNode;
  tone?: Tone;
  faint?: boolean;
  openAtFirst?: boolean;
  /** Called only while open: the content may be megabytes. */
  children: () => ReactNode;
}

export function Fold({ id, summary, tone = 'plain', faint, openAtFirst, children }: FoldProps) {
  const [open, setOpen] = useOpened(id, openAtFirst);
  return (
    <details
      className={faint ? 'fold faint' : 'fold'}
      data-tone={tone}
      open={open}
      onToggle={(event) => event.target === event.currentTarget && setOpen(event.currentTarget.open)}
    >
      <summary>
        <ChevronRight />
        {summary}
      </summary>
      {open && <div className="content">{children()}</div>}
    </details>
  );
}

export const SHOWN_CHARS = 6_000;

/** Text as it was written, cut short until the reader asks for the rest. */
export function LongText({ id, text, code }: { id: string; text: string; code?: boolean }) {
  const sought = use(Sought);
  const start = sought ? text.indexOf(sought) : -1;
  const hit = [start, start + sought.length] as const;
  const [whole, setWhole] = useOpened(`${id}.whole`, start >= 0 && hit[1] > SHOWN_CHARS);
  const Tag = code ? 'pre' : 'p';
  return (
    <div>
      <Tag className="text" dir={code ? undefined : 'auto'}>
        <Marked text={whole ? text : text.slice(0, SHOWN_CHARS)} ranges={start >= 0 ? [hit] : []} />
      </Tag>
      {text.length > SHOWN_CHARS && (
        <button type="button" className="quiet" onClick={() => setWhole(!whole)}>
          {whole ? 'Show less' : `Show all ${count(text.length)} characters`}
        </button>
      )}
    </div>
  );
}
