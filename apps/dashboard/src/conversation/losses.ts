import { count } from '../ui/format';
import type { EventWindow } from './event-window';

export interface Loss {
  title: string;
  from: number;
  to: number;
}

/** What is gone, oldest first, each range under its own reason. */
export function lossesOf({ missing, erasedThroughSeq }: Pick<EventWindow, 'missing' | 'erasedThroughSeq'>): Loss[] {
  if (!missing) return [];
  return [
    { title: 'Erased on request', from: missing.from_seq, to: Math.min(missing.to_seq, erasedThroughSeq) },
    { title: 'Removed by retention', from: Math.max(missing.from_seq, erasedThroughSeq + 1), to: missing.to_seq },
  ].filter(({ from, to }) => from <= to);
}

/** Why the event with this number cannot be shown, if it cannot. */
export function whyNotShown(window: EventWindow, seq: number): string | undefined {
  const { lastSeq } = window;
  if (seq > lastSeq)
    return `There is no event ${count(seq)}. ${lastSeq > 0 ? `The last is ${count(lastSeq)}.` : 'The session has none.'}`;
  const loss = lossesOf(window).find(({ to }) => seq <= to);
  return loss && `Event ${count(seq)} was ${loss.title.toLowerCase()}.`;
}
