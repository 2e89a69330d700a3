// Reads what `recordUIMessageStream` has written.
import type { UIMessage, UIMessageChunk } from 'ai';
import type { SessionEvent } from '../../types/events';
import { decodeRecord } from '../shared/encoding';
import type { Reading } from '../shared/reading';
import { assertWhole } from '../shared/wholeness';
import { Assembly } from './assemble';
import { EVENT } from './chat-log';

/** An answer whose start is retained is whole, whatever has become of the answers before it. */
export async function latestMarker(reading: Reading): Promise<SessionEvent | undefined> {
  for await (const page of reading.pages({ type: [EVENT.start, EVENT.end], order: 'desc', limit: 1 })) {
    const [marker] = page.events;
    if (marker) {
      // A marker's `type` and `id` say all that is needed, and a redaction keeps them.
      if (!marker.redacted) decodeRecord(reading.ref, marker);
      return marker;
    }
    if (!page.has_more) assertWhole(page);
  }
  return undefined;
}

export interface Recorded {
  start: SessionEvent;
  message: UIMessage;
}

/** The answer that `end` ends, if it is all there and its message's id is one that `isWanted`. */
export async function completeAnswer(
  reading: Reading,
  end: SessionEvent,
  isWanted: (messageId: string | undefined) => boolean,
): Promise<Recorded | undefined> {
  const answer = new Assembly();
  let start: SessionEvent | undefined;
  for await (const { events } of reading.pages({ id: end.id ?? '', limit: 2 })) {
    for (const event of events) {
      if (event.type === EVENT.start) start = event;
      if (event.type !== EVENT.chunk) continue;
      if (!start || event.redacted) return undefined;
      answer.add(event.data as UIMessageChunk);
      if (answer.chunks.length === 1 && !isWanted(answer.messageId)) return undefined;
    }
  }
  return start && answer.chunks.length > 0
    ? { start, message: await answer.message(answer.messageId ?? '') }
    : undefined;
}
