import type { UIMessage, UIMessageChunk } from 'ai';
import { isSessionlogError } from '../../errors';
import { Scope } from '../../waiting';
import { Reading } from '../shared/reading';
import { Assembly } from './assemble';
import { EVENT, type ChatPlace } from './chat-log';
import { withFileUrl } from './files';
import { openChat, type OpenChat } from './open-chat';
import { chunksOf, ENDINGS, restOf } from './replay';
import { resumesFromNothing } from './resume-style';
import { giveUpInOutage, readableFrom } from './streams';
import { Transcript, type Entry } from './transcript';

const UNREACHABLE: UIMessageChunk = { type: 'error', errorText: 'The answer cannot be followed right now.' };

/** The answer that is being written, or one that was finished after `version`. Null if there is neither. */
export async function resumeAnswer(
  place: ChatPlace,
  version = Infinity,
): Promise<ReadableStream<UIMessageChunk> | null> {
  const chat = await openChat(place);
  const last = chat.transcript.entries.at(-1);
  const isMissed = last?.message.role === 'assistant' && last.seq > version;
  if (!chat.answering && !isMissed) return null;

  const scope = new Scope();
  async function* chunks(): AsyncGenerator<UIMessageChunk> {
    const sent = new Assembly();
    try {
      const source = chat.answering
        ? liveAnswer(place, chat, sent, scope.signal)
        : ending(last, sent, await lastAsOf(chat, version));
      for await (const chunk of source) yield await withFileUrl(place, chunk);
    } catch (error) {
      if (!scope.signal.aborted) (place.onError ?? console.error)(error);
      yield UNREACHABLE;
    }
  }
  return readableFrom(chunks(), scope);
}

/** The draft is only the quick way. Whatever it lacks, as after a loss or past its limits, comes from the message. */
async function* liveAnswer(place: ChatPlace, chat: OpenChat, sent: Assembly, signal: AbortSignal) {
  const { client, ref, principal } = place;
  const { entries } = chat.transcript;
  const last = entries.at(-1)?.message;
  const epoch = chat.answering?.epoch;
  const query = { after: chat.mirror.page.next_cursor, type: EVENT.end, draft: true, onRetry: giveUpInOutage };
  try {
    for await (const frame of client.frames(ref, { ...query, principal, signal })) {
      if (frame.kind === 'lease' && frame.lease?.epoch !== epoch) break;
      if (frame.kind !== 'draft' || frame.epoch !== epoch) continue;
      for (const chunk of frame.chunks as UIMessageChunk[]) {
        if (sent.chunks.length === 0 && chunk.type === 'start' && last && last.id === chunk.messageId) {
          for (const each of chunksOf(last)) sent.add(each);
          if (await resumesFromNothing()) yield* chunksOf(last);
        }
        sent.add(chunk);
        if (chunk.type !== 'finish') yield chunk;
      }
    }
  } catch (error) {
    if (!isGone(error)) throw error;
  }

  const now = (await openChat(place)).transcript;
  const since = chat.mirror.stored.at(-1)?.seq ?? 0;
  const isAnswer = ({ message, seq }: Entry) =>
    seq > since && message.role === 'assistant' && message.id === (sent.messageId ?? message.id);
  yield* ending(now.entries.slice(Math.max(0, entries.length - 1), entries.length + 1).find(isAnswer), sent, last);
}

async function lastAsOf({ mirror }: OpenChat, version: number): Promise<UIMessage | undefined> {
  const events = mirror.events.filter(({ seq }) => seq <= version);
  return (await Transcript.of(mirror.page.ref, events)).messages.at(-1);
}

/** `had` is the last message that the page has loaded. */
async function* ending(
  entry: Entry | undefined,
  sent: Assembly,
  had?: UIMessage,
): AsyncGenerator<UIMessageChunk, void, void> {
  const finish = sent.chunks.find(({ type }) => type === 'finish');
  // An answer without content leaves no message, so only its draft says how it ended.
  if (!entry) return yield finish ?? (sent.has('abort') ? ENDINGS.stopped : ENDINGS.interrupted);
  const { message, state } = entry;
  if (sent.chunks.length === 0 && had?.id === message.id && !(await resumesFromNothing())) {
    for (const chunk of chunksOf(had)) sent.add(chunk);
  }
  if (state !== 'removed') yield* await restOf(message, sent);
  yield state ? ENDINGS[state] : (finish ?? { type: 'finish' });
}

/** The chat was deleted under its reader. */
function isGone(error: unknown): boolean {
  return isSessionlogError(error, 'DATA_LOSS', 'PERMISSION_DENIED');
}

/** Server-sent events that carry nothing: each says that the chat may have changed. The first comes at once. */
export async function changesOf(place: ChatPlace): Promise<ReadableStream<Uint8Array>> {
  const { client, ref, principal } = place;
  const latest = await new Reading(place, ref).latestRetained({ largeData: false });
  const scope = new Scope();
  const changed = () => new TextEncoder().encode('data: changed\n\n');
  // Every write to a chat takes its lease, whose frames tell of it. Only an answer's start matters before it ends.
  const query = { after: latest?.cursor, type: EVENT.start, onRetry: giveUpInOutage, principal, signal: scope.signal };
  async function* changes() {
    yield changed();
    try {
      for await (const frame of client.frames(ref, query)) if (frame.kind !== 'lease' || !frame.lease) yield changed();
    } catch (error) {
      // The page connects again, and loads the chat, which says what is wrong.
      if (!scope.signal.aborted && !isSessionlogError(error)) throw error;
    }
  }
  return readableFrom(changes(), scope);
}
