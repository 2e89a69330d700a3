import { z } from 'zod';
import { type Attributes, limits } from '#domain';
import { messageText, parseJson } from '#json';
import { Commit, type EventSpan } from '#log';
import { SessionRow } from './schema/entities';

export interface LastMessage {
  readonly seq: number;
  readonly atMs: number;
  readonly role: string | null;
  readonly text: string;
}

const storedMessage = z.object({ atMs: z.number(), role: z.string().nullable(), text: z.string() });

export function lastMessageIn(commit: Commit): LastMessage | undefined {
  const spans = commit.eventSpans();
  for (let index = spans.length - 1; index >= 0; index--) {
    const [span, later] = [spans[index] as EventSpan, spans[index + 1]];
    if (later && commit.sameLabel(span, later)) continue;
    const { type, role = null } = commit.label(span);
    if (type !== 'message') continue;
    // A code point is one or two characters.
    const mostChars = 2 * limits.previewCodePoints;
    const start = messageText(commit.data(span), mostChars).slice(0, mostChars);
    const text =
      start.length > limits.previewCodePoints ? [...start].slice(0, limits.previewCodePoints).join('') : start;
    return { seq: commit.firstSeq + index, atMs: commit.counters.atMs, role, text };
  }
  return undefined;
}

/** As JSON text, in which Postgres takes a NUL or a lone surrogate too. */
export const lastMessageText = ({ seq, ...rest }: LastMessage) => JSON.stringify(rest);

export function lastMessageColumns(message: LastMessage | undefined, { removed }: Attributes) {
  if (!message || message.seq <= removed.throughSeq) return { last_message_seq: null, last_message: null };
  return { last_message_seq: message.seq, last_message: lastMessageText(message) } satisfies Partial<SessionRow>;
}

export function lastMessageOf({
  last_message_seq: seq,
  last_message,
}: Pick<SessionRow, 'last_message_seq' | 'last_message'>): LastMessage | null {
  const stored = last_message && storedMessage.safeParse(parseJson(last_message)).data;
  return stored && seq !== null ? { seq, ...stored } : null;
}
