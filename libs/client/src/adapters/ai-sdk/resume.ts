import type { UIMessageChunk } from 'ai';
import type { SessionEvent } from '../../types/events';
import { Scope } from '../../waiting';
import { decodeRecord } from '../shared/encoding';
import type { AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { assertWhole } from '../shared/wholeness';
import { chatRef, EVENT } from './chat-log';

export interface ResumeOptions extends Pick<AdapterOptions, 'client' | 'prefix' | 'principal'> {
  chatId: string;
  signal?: AbortSignal;
}

const INTERRUPTED: UIMessageChunk = { type: 'error', errorText: 'The answer was interrupted before it was complete.' };
/** Nothing says what a redacted chunk was, and the chunks after it may build on it. */
const REDACTED: UIMessageChunk = { type: 'error', errorText: 'Part of the answer was redacted.' };

/**
 * The chat's unfinished answer from its first chunk on, then live. Null if the last answer is complete. If its writer
 * has crashed or was displaced, or a chunk is redacted, the stream ends with an `error` chunk. Over HTTP, a read token
 * is enough.
 */
export async function resumeUIMessageStream(options: ResumeOptions): Promise<ReadableStream<UIMessageChunk> | null> {
  const ref = chatRef(options.chatId, options.prefix);
  const start = await unfinishedAnswer(options, ref);
  if (!start) return null;

  const scope = new Scope(options.signal);
  const chunks = chunksAfter(start, ref, { ...options, signal: scope.signal });
  return new ReadableStream({
    async pull(controller) {
      const next = await chunks.next().catch((error: unknown) => {
        scope.close();
        throw error;
      });
      if (!next.done) return controller.enqueue(next.value);
      scope.close();
      controller.close();
    },
    cancel: () => scope.close(),
  });
}

/** An answer whose start is retained is whole, whatever has become of the answers before it. */
async function unfinishedAnswer(options: ResumeOptions, ref: string): Promise<SessionEvent | undefined> {
  const query = { type: [EVENT.start, EVENT.end], order: 'desc', limit: 1 } as const;
  for await (const page of new Reading(options, ref).pages(query)) {
    const [marker] = page.events;
    if (marker) {
      // A marker's `type` and `id` say all that is needed, and a redaction keeps them.
      if (!marker.redacted) decodeRecord(ref, marker);
      return marker.type === EVENT.start ? marker : undefined;
    }
    if (!page.has_more) assertWhole(page);
  }
  return undefined;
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
  yield INTERRUPTED;
}

/** The answer's events, until its writer no longer holds the lease. */
async function* eventsAfter(start: SessionEvent, ref: string, options: ResumeOptions): AsyncGenerator<SessionEvent> {
  const { client, principal, signal } = options;
  const query = { id: start.id ?? undefined, after: start.cursor, principal, signal };
  for await (const frame of client.frames(ref, query)) {
    if (frame.kind === 'lease' && frame.lease?.holder !== start.id) break;
    if (frame.kind !== 'event') continue;
    query.after = frame.event.cursor;
    yield frame.event;
  }
  // The news of a lease's end can overtake its last events.
  for await (const page of client.pages(ref, query)) yield* page.events;
}
