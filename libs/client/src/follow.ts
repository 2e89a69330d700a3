import type { Caller, GetToken } from './caller';
import { DraftPlace } from './draft-place';
import { isSessionlogError, refusal, unavailable, type SessionlogError } from './errors';
import { decodeChunks, decodeEvent, decodeObject } from './event-codec';
import { type LargeData, overtaken } from './large-data';
import { followingAfter } from './position';
import type { FrameText } from './transport/transport';
import type { DraftFrame, EventQuery, Frame, PageInfo } from './types/events';

export interface FollowOptions<Raw extends boolean = boolean> extends EventQuery<Raw> {
  /** In place of the client's token. */
  getToken?: GetToken;
  /** Told of each lost connection. Throw from it to give up; otherwise reconnecting goes on without end. */
  onRetry?: (error: SessionlogError, failuresInARow: number) => void;
  /** @deprecated It has no effect, because nothing is polled. */
  pollMs?: number;
}

export interface FrameOptions<Raw extends boolean = boolean> extends FollowOptions<Raw> {
  /** Adds `draft` frames: the chunks of the open draft from its start, then new ones, each once and in order. */
  draft?: boolean;
  /** Adds `changed` frames, which say that the session's view is out of date. So may it be after each `caught_up`. */
  changes?: boolean;
}

export async function* followFrames(
  caller: Caller,
  large: LargeData,
  ref: string,
  options: FrameOptions,
): AsyncGenerator<Frame, void> {
  const { onRetry, pollMs: _, raw, largeData = true, ...first } = options;
  const { principal, signal, getToken } = first;
  const place = first.draft ? new DraftPlace(caller, { ref, principal, signal, getToken }, raw) : undefined;
  let query = first;
  let failures = 0;
  for (;;) {
    let accepted = false;
    try {
      const frames = decodeFrames(caller.follow({ ...query, ref }), raw);
      for await (const frame of place?.goOnWith(frames) ?? frames) {
        signal?.throwIfAborted();
        accepted = true;
        if (largeData && frame.kind === 'event' && frame.event.data_blob !== undefined) {
          const outcome = await large.bringBack(frame.event, { ref, principal, signal, getToken, raw });
          if (outcome === overtaken) throw unavailable('An event was removed while it was being read');
        }
        if (frame.kind === 'event' || frame.kind === 'caught_up') {
          query = followingAfter(query, frame.kind === 'event' ? frame.event.cursor : frame.page.next_cursor);
          failures = 0;
        }
        yield frame;
      }
      throw unavailable('The server ended the stream');
    } catch (error) {
      signal?.throwIfAborted();
      if (!isSessionlogError(error)) throw error;
      // A token that worked has run out. If the next is no better, the next connection is refused outright.
      const tokenRanOut = error.code === 'UNAUTHENTICATED' && accepted;
      if (!error.retryable && !tokenRanOut) throw error;
      failures++;
      onRetry?.(error, failures);
      await caller.backOff(failures, error, signal);
    }
  }
}

async function* decodeFrames(stream: AsyncIterable<FrameText[]>, raw: boolean | undefined): AsyncGenerator<Frame> {
  for await (const texts of stream) {
    for (const { name: kind, data } of texts) {
      if (kind === 'event') yield { kind, event: decodeEvent(data, raw) };
      else if (kind === 'draft') yield { ...decodeChunks<DraftFrame>(data, raw), kind };
      else if (kind === 'caught_up') yield { kind, page: decodeObject(data) as unknown as PageInfo };
      else if (kind === 'rolled' || kind === 'lease' || kind === 'redacted' || kind === 'changed')
        yield { ...decodeObject(data), kind } as Frame;
      else if (kind === 'problem') throw refusal(decodeObject(data));
    }
  }
}
