import type { RawEvent, SessionView } from '#client';
import { createContext, use } from 'react';

interface Shown {
  view: SessionView;
  /** Opens the dialog, which must outlast its row: rows are unmounted when live events push them out of view. */
  askToRedact: (event: RawEvent) => void;
}

export const ShownSession = createContext<Shown | null>(null);

export function useShownSession(): Shown {
  const shown = use(ShownSession);
  if (!shown) throw new Error('useShownSession needs a Conversation above it.');
  return shown;
}
