import { hash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { type Attributes, limits } from '#domain';
import { messageText } from '#json';
import type { Commit, EventLabel, EventSpan } from '#log';
import type { MessageTextRow } from '../schema/search-entities';
import { addressOf } from '../session-row';
import { vectorOf } from './lexemes';

export const TITLE_SEQ = 0;
/** Requests go on meanwhile, so splitting words gives way this often. */
const STRETCH_MS = 4;
const CHUNK_CHARS = 500_000;

/** A message or a title. Its text is read only where it is needed. */
export interface TextEntry extends Pick<MessageTextRow, 'seq' | 'at' | 'generation' | 'nonce' | 'role' | 'id'> {
  /** Null for a message that is redacted, or has its data in a blob. */
  readonly read: (() => string) | null;
}

export type PlacedText = TextEntry & Pick<MessageTextRow, 'session_hash' | 'tenant_hash' | 'owner_hash' | 'position'>;

/** Postgres's text has room for neither NUL nor a lone surrogate. */
const storable = (text: string) => text.toWellFormed().replaceAll('\0', '\ufffd');

export function messagesIn(commit: Commit): TextEntry[] {
  const { atMs: at, generation, nonce } = commit.counters;
  let label: EventLabel | undefined;
  return commit.eventSpans().flatMap((span, index, spans) => {
    if (!label || !commit.sameLabel(spans[index - 1] as EventSpan, span)) label = commit.label(span);
    const { type, role, id, redacted, data_blob } = label;
    if (type !== 'message') return [];
    const read = () => storable(messageText(commit.data(span), limits.indexedChars).slice(0, limits.indexedChars));
    return {
      seq: commit.firstSeq + index,
      at,
      generation,
      nonce,
      role: role ? storable(role) : null,
      id: id ? storable(id) : null,
      read: redacted || data_blob ? null : read,
    };
  });
}

/** Its nonce tells it from the same words as the title before an erasure, or of another incarnation. */
export function titleOf({ title, incarnation, erasure }: Attributes, atMs: number): TextEntry | null {
  if (title === null) return null;
  const nonce = hash('sha256', JSON.stringify([title, incarnation, erasure?.commit]), 'buffer').readUIntBE(0, 6);
  return { seq: TITLE_SEQ, at: atMs, generation: 0, nonce, role: null, id: null, read: () => title };
}

/** Rows as JSON, in portions for one statement each. Only those that are `searched` get their text and words. */
export async function* rowsAsJson(
  entries: Iterable<PlacedText>,
  searched: (tenantHash: string) => boolean,
): AsyncGenerator<string> {
  let [rows, chars, pauseAtMs]: [MessageTextRow[], number, number] = [[], 0, performance.now() + STRETCH_MS];
  for (const { read, ...row } of entries) {
    const text = read && searched(row.tenant_hash) ? read() : null;
    const words = text === null ? (read ? null : '') : vectorOf(addressOf(row), text);
    rows.push(Object.assign(row, { text, words }));
    if ((chars += text?.length ?? 0) >= CHUNK_CHARS) {
      yield JSON.stringify(rows);
      [rows, chars] = [[], 0];
    }
    if (performance.now() > pauseAtMs) pauseAtMs = await setImmediate().then(() => performance.now() + STRETCH_MS);
  }
  if (rows.length > 0) yield JSON.stringify(rows);
}
