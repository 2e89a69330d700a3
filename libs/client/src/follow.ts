import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { Caller, GetToken } from './caller';
import { isSessionlogError, refusal, unavailable, type SessionlogError } from './errors';
import { decodeEvent, decodeObject } from './event-codec';
import { Poller } from './poller';
import { followingAfter } from './position';
import type { EventQuery, Frame, PageInfo } from './types/events';

export interface FollowOptions<Raw extends boolean = boolean> extends EventQuery<Raw> {
  /** In place of the client's token. */
  getToken?: GetToken;
  /** Told of each lost connection. Throw from it to give up; otherwise reconnecting goes on without end. */
  onRetry?: (error: SessionlogError, failuresInARow: number) => void;
  /** Over NATS, the pause between reads that find nothing. Default: 250. */
  pollMs?: number;
}

/** `named` says whether `rolled` and `lease` frames are wanted: over NATS they cost extra requests. */
export async function* followFrames(
  caller: Caller,
  ref: string,
  options: FollowOptions,
  named: boolean,
): AsyncGenerator<Frame, void> {
  const { onRetry, pollMs = 250, ...first } = options;
  const poller = caller.canStream ? undefined : new Poller(caller, ref, pollMs, named);
  let query = first;
  let failures = 0;
  for (;;) {
    let accepted = false;
    try {
      for await (const frame of poller ? poller.frames(query) : streamFrames(caller, ref, query)) {
        query.signal?.throwIfAborted();
        accepted = true;
        if (frame.kind === 'event' || frame.kind === 'caught_up') {
          query = followingAfter(query, frame.kind === 'event' ? frame.event.cursor : frame.page.next_cursor);
          failures = 0;
        }
        yield frame;
      }
      throw unavailable('The server ended the stream');
    } catch (error) {
      query.signal?.throwIfAborted();
      if (!isSessionlogError(error)) throw error;
      // A token that worked has run out. If the next is no better, the next connection is refused outright.
      const tokenRanOut = error.code === 'UNAUTHENTICATED' && accepted;
      if (!error.retryable && !tokenRanOut) throw error;
      failures++;
      onRetry?.(error, failures);
      await caller.backOff(failures, error, query.signal);
    }
  }
}

async function* streamFrames(caller: Caller, ref: string, { raw, ...query }: EventQuery): AsyncGenerator<Frame> {
  const messages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  for await (const chunk of caller.stream('events.read', { ...query, ref }, 'text/event-stream')) {
    parser.feed(chunk);
    for (const { event: kind = 'message', data } of messages.splice(0)) {
      if (kind === 'message') yield { kind: 'event', event: decodeEvent(data, raw) };
      else if (kind === 'caught_up') yield { kind, page: decodeObject(data) as unknown as PageInfo };
      else if (kind === 'rolled' || kind === 'lease') yield { ...decodeObject(data), kind } as Frame;
      else if (kind === 'problem') throw refusal(decodeObject(data));
    }
  }
}
