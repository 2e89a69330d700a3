import type { UIMessage } from 'ai';
import type { SessionView } from '../../types/sessions';
import { cacheByClient } from '../shared/cache';
import { HistoryError } from '../shared/history-error';
import { retainedMirror } from '../shared/mirror';
import { Reading } from '../shared/reading';
import { DEFAULT_PREFIX, EVENT, readRecord, type ChatStoreOptions } from './chat-log';
import { Transcript } from './transcript';

const TITLE_CODE_POINTS = 60;
/** As in a session's `last_message`. */
const PREVIEW_CODE_POINTS = 200;
const DEFAULT_LIMIT = 20;
const READS_AT_ONCE = 8;

export interface ChatPaging {
  /** Default: 20. */
  limit?: number;
  /** The `next` of the page before. */
  after?: string | null;
}

export interface ChatPage<Item> {
  items: Item[];
  /** Null on the last page. A page can be short, or empty, and still have one. */
  next: string | null;
  /** The latest changes may be missing. */
  stale: boolean;
}

export interface ChatSummary {
  id: string;
  /** The name that it was given, or else the start of its first message. */
  title: string | null;
  /** The start of its last message. */
  preview: string | null;
  updatedAt: string | null;
}

export interface ChatHit {
  chatId: string;
  title: string | null;
  /** Null for a hit in the title. */
  messageId: string | null;
  /** Plain text. Each of `matches` is a start and an end in it. */
  snippet: string;
  matches: number[][];
}

/** Never stored: a redaction does not reach a title, which would thus keep the words of a removed message. */
export function titleFrom(first: UIMessage | undefined): string | null {
  const parts = first?.parts ?? [];
  const text = parts.find((part) => part.type === 'text')?.text.trim();
  const words = (text || parts.find((part) => part.type === 'file')?.filename)?.slice(0, 1_000).replace(/\s+/g, ' ');
  if (!words) return null;
  const points = [...words];
  return points.length > TITLE_CODE_POINTS ? `${points.slice(0, TITLE_CODE_POINTS).join('').trimEnd()}…` : words;
}

export function titleOf({ entries }: Transcript): string | null {
  return entries[0]?.state === 'removed' ? null : titleFrom(entries[0]?.message);
}

export async function listChats(options: ChatStoreOptions, paging: ChatPaging): Promise<ChatPage<ChatSummary>> {
  const { client, principal, prefix = DEFAULT_PREFIX } = options;
  const { limit = DEFAULT_LIMIT, after } = paging;
  const query = { prefix: prefix || undefined, limit, after, principal };
  const { sessions, next_cursor, has_more, stale } = await client.listSessions({ ...query, include: 'last_message' });
  const items = await mapSome(sessions, async (view) => ({
    id: view.ref.slice(prefix.length),
    title: view.title ?? (await firstWords(options, view).catch(unlessUnreadable)),
    preview: await previewOf(options, view).catch(unlessUnreadable),
    updatedAt: view.last_event_at,
  }));
  return { items, next: has_more ? next_cursor : null, stale: !!stale };
}

/** The log's last message is not the chat's if a later event has dropped it, as a regeneration does. */
async function previewOf(options: ChatStoreOptions, view: SessionView): Promise<string | null> {
  const logged = view.last_message;
  if (!logged || logged.seq === view.last_seq) return logged?.text ?? null;
  const last = (await retainedTranscript(options, view.ref)).entries.at(-1);
  if (last?.seq === logged.seq) return logged.text;
  if (!last || last.state === 'removed') return null;
  const text = last.message.parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
  return [...text.slice(0, 2 * PREVIEW_CODE_POINTS)].slice(0, PREVIEW_CODE_POINTS).join('') || null;
}

const titlesOf = cacheByClient<{ asOf: string; title: string | null }>(() => TITLE_CODE_POINTS);

/** Reads two events, and nothing for a chat that is as it was the last time. */
async function firstWords(options: ChatStoreOptions, view: SessionView): Promise<string | null> {
  if (view.availability !== 'retained' || !view.last_message) return null;
  const cache = titlesOf(options.client);
  const asOf = `${view.last_seq} ${view.redactions}`;
  const cached = cache.get(view.session_id);
  if (cached?.asOf === asOf) return cached.title;

  const reading = new Reading(options, view.ref);
  const type = [EVENT.message, EVENT.rewind];
  const [first] = (await reading.page({ type: EVENT.message, limit: 1, largeData: false })).events;
  const latest = first?.id ? await reading.latestRetained({ type, id: first.id, largeData: false }) : undefined;
  let title: string | null = null;
  if (latest?.type === EVENT.rewind || latest?.data_blob) title = titleOf(await retainedTranscript(options, view.ref));
  else if (latest && !latest.redacted) title = titleFrom(readRecord(view.ref, latest));
  cache.set(view.session_id, { asOf, title });
  return title;
}

async function retainedTranscript(options: ChatStoreOptions, ref: string): Promise<Transcript> {
  return Transcript.of(ref, (await retainedMirror(options, ref)).events);
}

/** The index also has the versions that an edit or a regeneration replaced. They are left out here. */
export async function searchChats(
  options: ChatStoreOptions,
  q: string,
  paging: ChatPaging,
): Promise<ChatPage<ChatHit>> {
  const { client, principal, prefix = DEFAULT_PREFIX } = options;
  const { limit = DEFAULT_LIMIT, after } = paging;
  const page = await client.search(q, { prefix: prefix || undefined, limit, after, principal });
  const refs = [...new Set(page.hits.map(({ ref }) => ref))];
  const chats = new Map(
    await mapSome(refs, async (ref) => [ref, await retainedTranscript(options, ref).catch(unlessUnreadable)] as const),
  );
  const items = page.hits.flatMap(({ ref, seq, title, snippet, matches }) => {
    const chat = chats.get(ref);
    const messageId = seq === null ? null : chat?.entries.find((entry) => entry.seq === seq)?.message.id;
    if (!chat || messageId === undefined) return [];
    return { chatId: ref.slice(prefix.length), title: title ?? titleOf(chat), messageId, snippet, matches };
  });
  return { items, next: page.has_more ? page.next_cursor : null, stale: page.stale };
}

/** One chat that cannot be opened is no reason to hide the others. */
function unlessUnreadable(error: unknown): null {
  if (error instanceof HistoryError) return null;
  throw error;
}

async function mapSome<Item, Result>(items: readonly Item[], map: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  for (let from = 0; from < items.length; from += READS_AT_ONCE) {
    results.push(...(await Promise.all(items.slice(from, from + READS_AT_ONCE).map(map))));
  }
  return results;
}
