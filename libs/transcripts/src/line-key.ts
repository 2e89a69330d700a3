import { DIALECTS } from './formats';
import { asRecord, asText } from './formats/reading';
import type { Transcript } from './transcript-file';

/**
 * What makes a line the one that it is: its text. An agent that rewrites its file goes on filling items in, so there it is
 * only what cannot change: the id, the time, and what the user said.
 */
export function keyOf({ format, editsInPlace }: Transcript, text: string): string {
  if (!editsInPlace) return text;
  const { id, role, time, content } = DIALECTS[format].read(asRecord(JSON.parse(text)));
  if (id === undefined) return text;
  const words = role === 'user' && [content].flat().map((part) => asText(part) ?? asRecord(part).text);
  return JSON.stringify([id, time, words]);
}
