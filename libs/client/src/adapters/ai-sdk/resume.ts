import type { UIMessage, UIMessageChunk } from 'ai';
import type { SessionEvent } from '../../types/events';
import { Scope } from '../../waiting';
import type { AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { chatRef, EVENT } from './chat-log';
import { completeAnswer, latestMarker } from './recording';
import { ENDINGS } from './replay';
import { giveUpInOutage, readableFrom } from './streams';

export interface ResumeOptions extends Pick<AdapterOptions, 'client' | 'prefix' | 'principal'> {
  chatId: string;
  signal?: AbortSignal;
  /** Those that the page was loaded with. An answer that was completed after that is then replayed too. */
  messages?: readonly UIMessage[];
}

/** Nothing says what a redacted chunk was, and the chunks after it may build on it. */
const REDACTED: UIMessageChunk = { type: 'error', errorText: 'Part of the answer was redacted.' };

/**
 * The chat's unfinished answer from its first chunk on, then live. Null if the last answer is complete. If its writer
 * has crashed or was displaced, or a chunk is redacted, the stream ends with an `error` chunk. Over HTTP, a read token
 * is enough.
 */
export async function resumeUIMessageStream(options: ResumeOptions): Promise<ReadableStream<UIMessageChunk> | null> {
  const ref = chatRef(options.chatId, options.prefix);
  const reading = new Reading(options, ref);
  const marker = await latestMarker(reading);
  const start = marker?.type === EVENT.end ? await missedAnswer(reading, marker, options.messages) : marker;
  if (!start) return null;

  const scope = new Scope(options.signal);
  return readableFrom(chunksAfter(start, ref, { ...options, signal: scope.signal }), scope);
}

/** The start of the last answer, if the page has none of it, or its message as it was before the answer went on. */
async function missedAnswer(reading: Reading, end: SessionEvent, messages: readonly UIMessage[] = []) {
  const last = messages.at(-1);
  if (!last) return undefined;
  const answer = await completeAnswer(reading, end, (id) =>
    last.role === 'assistant' ? last.id === id : !messages.some((message) => message.id === id),
  );
  return answer && (last.role !== 'assistant' || isBehind(last, answer.message)) ? answer.start : undefined;
}

function isBehind({ parts }: UIMessage, recorded: UIMessage): boolean {
  const callOf = (part: UIMessage['parts'][number] | undefined) => part && 'toolCallId' in part && part.toolCallId;
  const lastCall = callOf(parts.at(-1));
  return (
    parts.length < recorded.parts.length ||
    parts.some((part) => 'state' in part && /streaming|responded/.test(part.state ?? '')) ||
    // A recording that does not repeat its message begins after this call.
    (!!lastCall && !recorded.parts.some((part) => callOf(part) === lastCall))
  );
}

async function* chunksAfter(
  start: SessionEvent,
  ref: string,
  options: ResumeOptions,
): AsyncGenerator<UIMessageChunk, void, void> {
  for await (const event of eventsAfter(start, ref, options)) {
    if (event.type === EVENT.end) return;
    if (event.redacted) return yield REDACTED;
    yield event.data as UIMessageChunk;
  }
  yield ENDINGS.interrupted;
}

/** The answer's events, until its writer no longer holds the lease. */
async function* eventsAfter(start: SessionEvent, ref: string, options: ResumeOptions): AsyncGenerator<SessionEvent> {
  const { client, principal, signal } = options;
  const query = { id: start.id ?? undefined, after: start.cursor, principal, signal };
  for await (const frame of client.frames(ref, { ...query, onRetry: giveUpInOutage })) {
    if (frame.kind === 'lease' && frame.lease?.holder !== start.id) break;
    if (frame.kind !== 'event') continue;
    query.after = frame.event.cursor;
    yield frame.event;
  }
  // The news of a lease's end can overtake its last events.
  for await (const page of client.pages(ref, query)) yield* page.events;
}
